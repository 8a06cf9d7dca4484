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

/* A number's value, or the count of bytes. */
static inline uint64_t hf_layout_magnitude(const hf_layout_field *field, const void *object)
{
    const void *member = (const char *)object + field->offset;
    switch (field->size) {
    case 0:
        return ((const hf_bytes *)member)->size;
    case sizeof(uint8_t):
        return *(const uint8_t *)member;
    case sizeof(uint32_t):
        return *(const uint32_t *)member;
    default:
        return *(const uint64_t *)member;
    }
}

/* Each change to a message comes here. For a constant layout, the first loop becomes straight code
 * with no look at the table. */
__attribute__((always_inline)) static inline void
hf_layout_put(GString *out, const hf_layout *layout, const void *object)
{
    uint64_t present = 0;
#pragma GCC unroll 32
    for (size_t i = 0; i < layout->count; i++)
        present |= (uint64_t)(hf_layout_magnitude(&layout->fields[i], object) != 0) << i;
    hf_put_varint(out, present);

    for (; present != 0; present &= present - 1) {
        const hf_layout_field *field = &layout->fields[__builtin_ctzll(present)];
        uint64_t value = hf_layout_magnitude(field, object);
        g_assert(value <= field->max); /* Never store what could not be read back. */
        hf_put_varint(out, value);
        if (field->size == 0)
            hf_append(out, *(const hf_bytes *)(const void *)((const char *)object + field->offset));
    }
}

/* object starts zeroed, and borrows from in. An unknown or out-of-range field fails the reader. */
void hf_layout_get(hf_reader *in, const hf_layout *layout, void *object);
