#include "base/term.h"

enum {
    DESCRIBED = 0x00,
    TRUE_CODE = 0x41,
    FALSE_CODE = 0x42,
    UINT0 = 0x43,
    ULONG0 = 0x44,
    LIST0 = 0x45,
    SMALL_UINT = 0x52,
    SMALL_ULONG = 0x53,
    SMALL_INT = 0x54,
    SMALL_LONG = 0x55,
    FIRST_SIZED = 0xa0,   /* From here on, a size comes first. */
    FIRST_COUNTED = 0xc0, /* And from here on, a count follows it. */
    WIDE = 0x10,          /* In such a code: they take 4 bytes, not 1. */
    WIDE_HEAD_BYTES = 9,
    NARROW_HEAD_BYTES = 3,
};

/* By format code; 0 where there is no such code. */
static const uint8_t types[256] = {
    [0x40] = HF_TERM_NULL,      [TRUE_CODE] = HF_TERM_BOOLEAN, [FALSE_CODE] = HF_TERM_BOOLEAN,
    [UINT0] = HF_TERM_UINT,     [ULONG0] = HF_TERM_ULONG,      [LIST0] = HF_TERM_LIST,
    [0x50] = HF_TERM_UBYTE,     [0x51] = HF_TERM_BYTE,         [SMALL_UINT] = HF_TERM_UINT,
    [SMALL_INT] = HF_TERM_INT,  [SMALL_ULONG] = HF_TERM_ULONG, [SMALL_LONG] = HF_TERM_LONG,
    [0x56] = HF_TERM_BOOLEAN,   [0x60] = HF_TERM_USHORT,       [0x61] = HF_TERM_SHORT,
    [0x70] = HF_TERM_UINT,      [0x71] = HF_TERM_INT,          [0x72] = HF_TERM_FLOAT,
    [0x73] = HF_TERM_CHAR,      [0x74] = HF_TERM_DECIMAL32,    [0x80] = HF_TERM_ULONG,
    [0x81] = HF_TERM_LONG,      [0x82] = HF_TERM_DOUBLE,       [0x83] = HF_TERM_TIMESTAMP,
    [0x84] = HF_TERM_DECIMAL64, [0x94] = HF_TERM_DECIMAL128,   [0x98] = HF_TERM_UUID,
    [0xa0] = HF_TERM_BINARY,    [0xa1] = HF_TERM_STRING,       [0xa3] = HF_TERM_SYMBOL,
    [0xb0] = HF_TERM_BINARY,    [0xb1] = HF_TERM_STRING,       [0xb3] = HF_TERM_SYMBOL,
    [0xc0] = HF_TERM_LIST,      [0xc1] = HF_TERM_MAP,          [0xd0] = HF_TERM_LIST,
    [0xd1] = HF_TERM_MAP,       [0xe0] = HF_TERM_ARRAY,        [0xf0] = HF_TERM_ARRAY,
};

/* Of a valid code's value, or of its size and its count. */
static size_t width_of(uint8_t code)
{
    static const uint8_t widths[16] = {0, 0, 0, 0, 0, 1, 2, 4, 8, 16, 1, 4, 1, 4, 1, 4};
    return widths[code >> 4];
}

static uint64_t big_endian(hf_bytes bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (uint8_t)bytes.data[i];
    return number;
}

/* Past the end it gives a code that does not exist. */
static uint8_t get_code(hf_reader *in)
{
    hf_bytes code = hf_get_raw(in, 1);
    return code.data ? (uint8_t)code.data[0] : UINT8_MAX;
}

static hf_term fail(hf_reader *in)
{
    *in = (hf_reader){.failed = true};
    return (hf_term){.type = HF_TERM_NULL};
}

static bool is_signed(hf_term_type type)
{
    return type == HF_TERM_BYTE || type == HF_TERM_SHORT || type == HF_TERM_INT ||
           type == HF_TERM_LONG;
}

/* What follows a format code. */
static hf_term get_value(hf_reader *in, uint8_t code)
{
    if (!types[code])
        return fail(in);
    size_t width = width_of(code);
    hf_term term = {.type = types[code], .content = hf_get_raw(in, width)};
    if (code >= FIRST_SIZED) {
        hf_reader inside = {.rest = hf_get_raw(in, big_endian(term.content))};
        if (code >= FIRST_COUNTED)
            term.bits = big_endian(hf_get_raw(&inside, width));
        term.content = inside.rest;
        return in->failed || inside.failed ? fail(in) : term;
    }
    term.bits = code == TRUE_CODE ? 1 : big_endian(term.content);
    if (is_signed(term.type) && width > 0) {
        uint64_t sign = UINT64_C(1) << (8 * width - 1);
        term.bits = (term.bits ^ sign) - sign;
    }
    return in->failed ? fail(in) : term;
}

static hf_term get_described(hf_reader *in)
{
    hf_term term = {.type = HF_TERM_DESCRIBED, .content = in->rest};
    /* Either of its two parts may be described in turn. */
    for (size_t parts = 2; parts > 0 && !in->failed;) {
        uint8_t code = get_code(in);
        parts = code == DESCRIBED ? parts + 1 : parts - 1;
        if (code != DESCRIBED)
            get_value(in, code);
        else if (term.bits++ == HF_MAX_TERM_DEPTH)
            fail(in);
    }
    term.content.size -= in->rest.size;
    return term;
}

/* Every AMQP message takes dozens of these. Flat, with its own reader and no copy of a whole term,
 * it stays in registers and is four times as quick. */
__attribute__((flatten)) hf_term hf_term_get(hf_reader *in)
{
    hf_reader own = *in;
    uint8_t code = get_code(&own);
    hf_term term = code == DESCRIBED ? get_described(&own) : get_value(&own, code);
    if (own.failed)
        return fail(in);
    hf_bytes encoded = {in->rest.data, in->rest.size - own.rest.size};
    in->rest = own.rest;
    return (hf_term){term.type, term.bits, term.content, encoded};
}

/* NOLINTBEGIN(misc-no-recursion): depth bounds it. */
static bool check(hf_term term, int depth);

static bool check_array(hf_term array, int depth)
{
    hf_reader in = {.rest = array.content};
    uint8_t code = get_code(&in);
    for (; code == DESCRIBED; code = get_code(&in)) {
        if (!check(hf_term_get(&in), ++depth))
            return false;
    }
    if (!types[code])
        return false;
    if (code < FIRST_SIZED) /* Elements may take no bytes, and then their count bounds nothing. */
        return in.rest.size == array.bits * width_of(code);
    for (uint64_t i = 0; i < array.bits && !in.failed; i++) {
        if (!check(get_value(&in, code), depth + 1))
            return false;
    }
    return hf_reader_finished(&in);
}

static bool check(hf_term term, int depth)
{
    if (depth > HF_MAX_TERM_DEPTH || (term.type == HF_TERM_MAP && term.bits % 2 != 0))
        return false;
    if (term.type == HF_TERM_ARRAY)
        return check_array(term, depth);
    if (term.type < HF_TERM_LIST)
        return true;
    hf_reader in = {.rest = term.content};
    uint64_t count = term.type == HF_TERM_DESCRIBED ? 2 : term.bits;
    for (uint64_t i = 0; i < count && !in.failed; i++) {
        if (!check(hf_term_get(&in), depth + 1))
            return false;
    }
    return hf_reader_finished(&in);
}
/* NOLINTEND(misc-no-recursion) */

bool hf_term_check(hf_term term)
{
    return check(term, 0);
}

void hf_term_fields(hf_term list, hf_term *fields, size_t count)
{
    hf_reader in = {.rest = list.content};
    for (size_t i = 0; i < count; i++)
        fields[i] = in.rest.size > 0 ? hf_term_get(&in) : (hf_term){.type = HF_TERM_NULL};
}

uint64_t hf_term_composite(hf_term term, hf_term *fields, size_t count)
{
    if (term.type != HF_TERM_DESCRIBED)
        return 0;
    hf_reader in = {.rest = term.content};
    hf_term descriptor = hf_term_get(&in);
    hf_term list = hf_term_get(&in);
    if (descriptor.type != HF_TERM_ULONG || list.type != HF_TERM_LIST)
        return 0;
    hf_term_fields(list, fields, count);
    return descriptor.bits;
}

static bool is_symbol(hf_term term, hf_bytes symbol)
{
    return term.type == HF_TERM_SYMBOL && hf_bytes_equal(term.content, symbol);
}

bool hf_term_lists(hf_term term, hf_bytes symbol)
{
    hf_reader in = {.rest = term.content};
    uint8_t code = term.type == HF_TERM_ARRAY ? get_code(&in) : DESCRIBED;
    if (term.type != HF_TERM_LIST && types[code] != HF_TERM_SYMBOL)
        return is_symbol(term, symbol);
    while (in.rest.size > 0) {
        if (is_symbol(term.type == HF_TERM_LIST ? hf_term_get(&in) : get_value(&in, code), symbol))
            return true;
    }
    return false;
}

static void store(char *at, uint64_t number, size_t width)
{
    for (; width > 0; number >>= 8)
        at[--width] = (char)number;
}

static void put(GString *out, uint8_t code, uint64_t number)
{
    char bytes[1 + sizeof number] = {(char)code};
    store(bytes + 1, number, width_of(code));
    hf_append(out, (hf_bytes){bytes, 1 + width_of(code)});
}

static uint8_t shortest_code(hf_term_type type, uint64_t bits)
{
    bool small = is_signed(type) ? bits + 128 <= UINT8_MAX : bits <= UINT8_MAX;
    if (type == HF_TERM_BOOLEAN)
        return bits ? TRUE_CODE : FALSE_CODE;
    if (type == HF_TERM_UINT && small)
        return bits ? SMALL_UINT : UINT0;
    if (type == HF_TERM_ULONG && small)
        return bits ? SMALL_ULONG : ULONG0;
    if (type == HF_TERM_INT && small)
        return SMALL_INT;
    return type == HF_TERM_LONG && small ? SMALL_LONG : (uint8_t)type;
}

void hf_term_put_scalar(GString *out, hf_term_type type, uint64_t bits)
{
    put(out, shortest_code(type, bits), bits);
}

void hf_term_put_size(GString *out, hf_term_type type, size_t size)
{
    put(out, (uint8_t)(size <= UINT8_MAX ? type & ~WIDE : type), size);
}

void hf_term_put_bytes(GString *out, hf_term_type type, hf_bytes content)
{
    hf_term_put_size(out, type, content.size);
    hf_append(out, content);
}

void hf_term_put_descriptor(GString *out, uint8_t code)
{
    const char bytes[] = {DESCRIBED, SMALL_ULONG, (char)code};
    hf_append(out, (hf_bytes){bytes, sizeof bytes});
}

size_t hf_term_open(GString *out, hf_term_type type)
{
    const char head[WIDE_HEAD_BYTES] = {(char)type};
    hf_append(out, (hf_bytes){head, sizeof head});
    return out->len - sizeof head;
}

size_t hf_term_open_composite(GString *out, uint8_t code)
{
    hf_term_put_descriptor(out, code);
    return hf_term_open(out, HF_TERM_LIST);
}

void hf_term_close(GString *out, size_t opened, size_t count)
{
    char *head = out->str + opened;
    size_t size = out->len - opened - WIDE_HEAD_BYTES;
    size_t width = size < UINT8_MAX ? 1 : 4;
    store(head + 1, width + size, width);
    store(head + 1 + width, count, width);
    if (width == 1) {
        head[0] = (char)(head[0] & ~WIDE);
        memmove(head + NARROW_HEAD_BYTES, head + WIDE_HEAD_BYTES, size + 1);
        out->len -= WIDE_HEAD_BYTES - NARROW_HEAD_BYTES;
    }
}

void hf_term_put_symbols(GString *out, const char *const *symbols)
{
    size_t array = hf_term_open(out, HF_TERM_ARRAY);
    size_t count = 0;
    g_string_append_c(out, (char)(HF_TERM_SYMBOL & ~WIDE));
    for (; symbols[count]; count++)
        g_string_append(g_string_append_c(out, (char)strlen(symbols[count])), symbols[count]);
    hf_term_close(out, array, count);
}
