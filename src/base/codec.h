/* codec.h: the field encodings of everything stored: little-endian words, LEB128 varints and
 * length-prefixed bytes. */
#pragma once

#include "base/bytes.h"

enum { HF_VARINT_MAX_BYTES = 10 };

static inline void hf_store_u64(char *at, uint64_t value)
{
    value = GUINT64_TO_LE(value);
    memcpy(at, &value, sizeof value);
}

static inline uint64_t hf_load_u64(const char *at)
{
    uint64_t value = 0;
    memcpy(&value, at, sizeof value);
    return GUINT64_FROM_LE(value);
}

/* The low 56 bits of value, seven to a byte. */
static inline uint64_t hf_spread_septets(uint64_t value)
{
    value = (value & 0x000000000fffffff) | (value & 0x00fffffff0000000) << 4;
    value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
    return (value & 0x007f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
}

/* Returns its end. A record has several ids, of nine bytes each, so eight are stored at once. */
static inline char *hf_store_varint(char *at, uint64_t value)
{
    const uint64_t all_continue = 0x8080808080808080;
    if (value >> 56) {
        hf_store_u64(at, hf_spread_septets(value) | all_continue);
        at += sizeof value;
        value >>= 56;
    }
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

/* The end of out, with room for that many bytes. hf_end_put says how far they were filled. */
static inline char *hf_begin_put(GString *out, size_t most)
{
    size_t start = out->len;
    if (start + most >= out->allocated_len)
        g_string_set_size(out, start + most);
    return out->str + start;
}

static inline void hf_end_put(GString *out, char *end)
{
    out->len = (size_t)(end - out->str);
    *end = '\0';
}

static inline void hf_put_varint(GString *out, uint64_t value)
{
    hf_end_put(out, hf_store_varint(hf_begin_put(out, HF_VARINT_MAX_BYTES), value));
}

static inline void hf_put_bytes(GString *out, hf_bytes bytes)
{
    hf_put_varint(out, bytes.size);
    hf_append(out, bytes);
}

/* Reading past the end sets failed and yields zeros, so a decoder checks once, when it is done. */
typedef struct {
    hf_bytes rest;
    bool failed;
} hf_reader;

static inline hf_bytes hf_get_raw(hf_reader *in, uint64_t size)
{
    if (size > in->rest.size) {
        *in = (hf_reader){.failed = true};
        return (hf_bytes){0};
    }
    hf_bytes taken = {in->rest.data, size};
    in->rest = hf_after(in->rest, size);
    return taken;
}

static inline uint64_t hf_get_varint(hf_reader *in)
{
    uint64_t value = 0;
    for (size_t i = 0; i < MIN(in->rest.size, (size_t)HF_VARINT_MAX_BYTES); i++) {
        uint8_t byte = (uint8_t)in->rest.data[i];
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            hf_get_raw(in, i + 1);
            return value;
        }
    }
    *in = (hf_reader){.failed = true};
    return 0;
}

static inline hf_bytes hf_get_bytes(hf_reader *in)
{
    return hf_get_raw(in, hf_get_varint(in));
}

/* Whether everything was read, and nothing more. */
static inline bool hf_reader_finished(const hf_reader *in)
{
    return !in->failed && in->rest.size == 0;
}
