/* items.h: the bodies of map and stream messages. They are kept in the type encoding of AMQP 1.0,
 * as one map with strings for keys or as one list, so the body of a JMS client is never re-encoded.
 * Every item is a plain hf_value: nothing nests. */
#pragma once

#include "base/term.h"
#include "core/message.h"

enum { HF_MAX_ITEMS = 1000000 };

/* Appends one value. */
void hf_item_put(GString *out, hf_value value);
/* Takes one value, which borrows from in. A type that hf_type lacks becomes the next that holds all
 * its values: an unsigned number or a timestamp a signed number, and a symbol a string. Any other
 * fails the reader. */
hf_value hf_item_get(hf_reader *in);
/* The same for a term that has been taken: false where that would fail. */
bool hf_item_of(hf_term term, hf_value *value);

/* Writing a body of kind HF_BODY_MAP or HF_BODY_STREAM, at the end of out. */
typedef struct {
    GString *out;
    hf_body_kind kind;
    size_t start, count;
} hf_items_writer;

hf_items_writer hf_items_begin(GString *out, hf_body_kind kind);
/* A stream ignores name. */
void hf_items_add(hf_items_writer *writer, hf_bytes name, hf_value value);
void hf_items_end(hf_items_writer *writer);

/* Whether body is of that kind, map or stream: whole, within the limit, its texts UTF-8, and no
 * name twice. A send checks this. */
bool hf_items_check(hf_body_kind kind, hf_bytes body, hf_err *err);

/* Reading a body that has been checked. */
typedef struct {
    hf_reader in;
    hf_body_kind kind;
} hf_items;

hf_items hf_items_open(hf_body_kind kind, hf_bytes body);
/* False at the end. A stream's names are absent. */
bool hf_items_next(hf_items *items, hf_bytes *name, hf_value *value);
