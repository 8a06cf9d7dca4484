#include "base/layout.h"

/* A number's value, or the count of bytes. */
static uint64_t magnitude(const hf_layout_field *field, const void *object)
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

void hf_layout_put(GString *out, const hf_layout *layout, const void *object)
{
    uint64_t present = 0;
    for (size_t i = 0; i < layout->count; i++)
        present |= (uint64_t)(magnitude(&layout->fields[i], object) != 0) << i;
    hf_put_varint(out, present);

    for (; present != 0; present &= present - 1) {
        const hf_layout_field *field = &layout->fields[__builtin_ctzll(present)];
        uint64_t value = magnitude(field, object);
        g_assert(value <= field->max); /* Never store what could not be read back. */
        hf_put_varint(out, value);
        if (field->size == 0)
            hf_append(out, *(const hf_bytes *)(const void *)((const char *)object + field->offset));
    }
}

void hf_layout_get(hf_reader *in, const hf_layout *layout, void *object)
{
    uint64_t present = hf_get_varint(in);
    in->failed |= present >> layout->count != 0;
    for (; present != 0 && !in->failed; present &= present - 1) {
        const hf_layout_field *field = &layout->fields[__builtin_ctzll(present)];
        void *member = (char *)object + field->offset;
        uint64_t value = hf_get_varint(in);
        if (value > field->max)
            in->failed = true;
        else if (field->size == 0)
            *(hf_bytes *)member = hf_get_raw(in, value);
        else if (field->size == sizeof(uint8_t))
            *(uint8_t *)member = (uint8_t)value;
        else if (field->size == sizeof(uint32_t))
            *(uint32_t *)member = (uint32_t)value;
        else
            *(uint64_t *)member = value;
    }
}
