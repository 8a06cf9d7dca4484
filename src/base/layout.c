#include "base/layout.h"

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
