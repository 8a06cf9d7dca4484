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

static inline const void *hf_layout_member(const hf_layout_field *field, const void *object)
{
    return (const char *)object + field->offset;
}

/* A number's value, or the count of bytes. */
static inline uint64_t hf_layout_magnitude(const hf_layout_field *field, const void *object)
{
    const void *member = hf_layout_member(field, object);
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

/* Each change to a message comes here. For a constant layout, the loops become straight code with
 * no look at the table. */
__attribute__((always_inline)) static inline void
hf_layout_put(GString *out, const hf_layout *layout, const void *object)
{
    uint64_t present = 0;
    size_t most = (layout->count + 1) * HF_VARINT_MAX_BYTES;
#pragma GCC unroll 32
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t value = hf_layout_magnitude(&layout->fields[i], object);
        g_assert(value <= layout->fields[i].max); /* Never store what could not be read back. */
        present |= (uint64_t)(value != 0) << i;
        most += layout->fields[i].size == 0 ? value : 0;
    }

    char *at = hf_store_varint(hf_begin_put(out, most), present);
#pragma GCC unroll 32
    for (size_t i = 0; i < layout->count; i++) {
        const hf_layout_field *field = &layout->fields[i];
        if (!(present >> i & 1))
            continue;
        uint64_t value = hf_layout_magnitude(field, object);
        at = hf_store_varint(at, value);
        if (field->size == 0)
            at = mempcpy(at, ((const hf_bytes *)hf_layout_member(field, object))->data, value);
    }
    hf_end_put(out, at);
}

/* object starts zeroed, and borrows from in. An unknown or out-of-range field fails the reader. */
void hf_layout_get(hf_reader *in, const hf_layout *layout, void *object);
