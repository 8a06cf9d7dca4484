/* layout.h: storing a struct field by field, from a table.
 * The encoding is a varint with a bit for each field that is not zero or empty, then those fields.
 * So a new field goes at the end of its table, and data written before it still reads. */
#pragma once

#include "base/codec.h"

typedef struct {
    size_t offset;
    size_t size;  /* Of an unsigned or never negative number; 0 for hf_bytes. */
    uint64_t max; /* Of the number, or of the count of bytes. */
} hf_layout_field;

typedef struct {
    const hf_layout_field *fields;
    size_t count;
} hf_layout;

/* clang-format off */
#define HF_NUMBER_FIELD(type, member, max) {offsetof(type, member), sizeof(((type *)0)->member), (max)}
#define HF_BYTES_FIELD(type, member, max) {offsetof(type, member), 0, (max)}
#define HF_LAYOUT(fields) {(fields), G_N_ELEMENTS(fields)}
/* clang-format on */

void hf_layout_put(GString *out, const hf_layout *layout, const void *object);
/* object starts zeroed, and borrows from in. An unknown or out-of-range field fails the reader. */
void hf_layout_get(hf_reader *in, const hf_layout *layout, void *object);
