#include "core/items.h"

#include "base/text.h"

#include <xxhash.h>

static const hf_term_type term_types[] = {
    [HF_NULL] = HF_TERM_NULL,   [HF_BOOLEAN] = HF_TERM_BOOLEAN, [HF_BYTE] = HF_TERM_BYTE,
    [HF_SHORT] = HF_TERM_SHORT, [HF_INT] = HF_TERM_INT,         [HF_LONG] = HF_TERM_LONG,
    [HF_FLOAT] = HF_TERM_FLOAT, [HF_DOUBLE] = HF_TERM_DOUBLE,   [HF_STRING] = HF_TERM_STRING,
    [HF_CHAR] = HF_TERM_CHAR,   [HF_BINARY] = HF_TERM_BINARY};

typedef union {
    float real;
    uint32_t bits;
} single_bits;

typedef union {
    double real;
    uint64_t bits;
} double_bits;

void hf_item_put(GString *out, hf_value value)
{
    hf_term_type type = term_types[value.type];
    if (value.type == HF_STRING || value.type == HF_BINARY)
        hf_term_put_bytes(out, type, value.string);
    else if (value.type == HF_BOOLEAN)
        hf_term_put_scalar(out, type, value.boolean);
    else if (value.type == HF_FLOAT)
        hf_term_put_scalar(out, type, (single_bits){(float)value.real}.bits);
    else if (value.type == HF_DOUBLE)
        hf_term_put_scalar(out, type, (double_bits){value.real}.bits);
    else
        hf_term_put_scalar(out, type, value.type == HF_NULL ? 0 : (uint64_t)value.integer);
}

static hf_value integer(hf_type type, hf_term term)
{
    return (hf_value){type, .integer = (int64_t)term.bits};
}

bool hf_item_of(hf_term term, hf_value *value)
{
    *value = (hf_value){.type = HF_NULL};
    if (term.type == HF_TERM_STRING || term.type == HF_TERM_SYMBOL)
        *value = (hf_value){HF_STRING, .string = term.content};
    else if (term.type == HF_TERM_BINARY)
        *value = (hf_value){HF_BINARY, .string = term.content};
    else if (term.type == HF_TERM_BOOLEAN)
        *value = (hf_value){HF_BOOLEAN, .boolean = term.bits != 0};
    else if (term.type == HF_TERM_FLOAT)
        *value = (hf_value){HF_FLOAT, .real = (single_bits){.bits = (uint32_t)term.bits}.real};
    else if (term.type == HF_TERM_DOUBLE)
        *value = (hf_value){HF_DOUBLE, .real = (double_bits){.bits = term.bits}.real};
    else if (term.type == HF_TERM_CHAR)
        *value = integer(HF_CHAR, term);
    else if (term.type == HF_TERM_BYTE)
        *value = integer(HF_BYTE, term);
    else if (term.type == HF_TERM_SHORT || term.type == HF_TERM_UBYTE)
        *value = integer(HF_SHORT, term);
    else if (term.type == HF_TERM_INT || term.type == HF_TERM_USHORT)
        *value = integer(HF_INT, term);
    else if (term.type == HF_TERM_LONG || term.type == HF_TERM_UINT ||
             term.type == HF_TERM_TIMESTAMP ||
             (term.type == HF_TERM_ULONG && term.bits <= INT64_MAX))
        *value = integer(HF_LONG, term);
    else
        return term.type == HF_TERM_NULL;
    return true;
}

hf_value hf_item_get(hf_reader *in)
{
    hf_value value;
    if (!hf_item_of(hf_term_get(in), &value))
        *in = (hf_reader){.failed = true};
    return value;
}

static hf_term_type container_of(hf_body_kind kind)
{
    return kind == HF_BODY_MAP ? HF_TERM_MAP : HF_TERM_LIST;
}

hf_items_writer hf_items_begin(GString *out, hf_body_kind kind)
{
    return (hf_items_writer){out, kind, hf_term_open(out, container_of(kind)), 0};
}

void hf_items_add(hf_items_writer *writer, hf_bytes name, hf_value value)
{
    if (writer->kind == HF_BODY_MAP)
        hf_term_put_bytes(writer->out, HF_TERM_STRING, name);
    hf_item_put(writer->out, value);
    writer->count++;
}

void hf_items_end(hf_items_writer *writer)
{
    hf_term_close(writer->out, writer->start,
                  writer->kind == HF_BODY_MAP ? 2 * writer->count : writer->count);
}

hf_items hf_items_open(hf_body_kind kind, hf_bytes body)
{
    hf_reader in = {.rest = body};
    return (hf_items){{.rest = hf_term_get(&in).content}, kind};
}

bool hf_items_next(hf_items *items, hf_bytes *name, hf_value *value)
{
    *name = (hf_bytes){0};
    if (items->in.rest.size == 0)
        return false;
    if (items->kind == HF_BODY_MAP) {
        hf_term key = hf_term_get(&items->in);
        *name = key.content;
        if (key.type != HF_TERM_STRING && key.type != HF_TERM_SYMBOL)
            items->in = (hf_reader){.failed = true};
    }
    *value = hf_item_get(&items->in);
    return !items->in.failed;
}

/* Adds name to a table that has a free slot; false if it was there. The table's address seeds the
 * hash, so that a sender cannot choose names that collide. */
static bool add_name(hf_bytes *slots, size_t slot_count, hf_bytes name)
{
    size_t at = XXH3_64bits_withSeed(name.data, name.size, (uintptr_t)slots) % slot_count;
    for (; slots[at].data; at = (at + 1) % slot_count) {
        if (hf_bytes_equal(slots[at], name))
            return false;
    }
    slots[at] = name;
    return true;
}

/* Half of a surrogate pair passes: Java's char can be one. */
static bool is_sound(hf_value value)
{
    enum { LAST_CODE_POINT = 0x10ffff };
    return value.type == HF_STRING ? hf_is_utf8(value.string)
                                   : value.type != HF_CHAR || value.integer <= LAST_CODE_POINT;
}

/* names is NULL, or has two empty slots for each item. */
static bool check_each(hf_items items, size_t count, hf_bytes *names, hf_err *err)
{
    const char *what = hf_body_kind_name(items.kind);
    for (size_t i = 0; i < count; i++) {
        hf_bytes name;
        hf_value value;
        if (!hf_items_next(&items, &name, &value))
            return hf_fail(err, HF_E_INVALID, "item %zu of the %s is not a plain value", i, what);
        if (!hf_is_utf8(name) || !is_sound(value))
            return hf_fail(err, HF_E_CHARSET, "item %zu of the %s must be Unicode text", i, what);
        if (names && !add_name(names, 2 * count, name))
            return hf_fail(err, HF_E_INVALID, "the map has '%.*s' twice", HF_SHOW(name));
    }
    return hf_reader_finished(&items.in) ||
           hf_fail(err, HF_E_INVALID, "the %s has more than its %zu items", what, count);
}

bool hf_items_check(hf_body_kind kind, hf_bytes body, hf_err *err)
{
    const char *what = hf_body_kind_name(kind);
    hf_reader in = {.rest = body};
    hf_term all = hf_term_get(&in);
    size_t terms_each = kind == HF_BODY_MAP ? 2 : 1;
    size_t count = all.bits / terms_each;
    if (all.type != container_of(kind) || !hf_reader_finished(&in) || all.bits % terms_each != 0 ||
        all.bits > all.content.size)
        return hf_fail(err, HF_E_INVALID, "the body is not an encoded %s", what);
    if (count > HF_MAX_ITEMS)
        return hf_fail(err, HF_E_TOO_LARGE, "a %s can have at most %d items, not %zu", what,
                       HF_MAX_ITEMS, count);

    hf_bytes *names = kind == HF_BODY_MAP ? g_new0(hf_bytes, 2 * count) : NULL;
    bool sound = check_each(hf_items_open(kind, body), count, names, err);
    g_free(names);
    return sound;
}
