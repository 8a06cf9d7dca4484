/* buffer.h: a connection's buffers. Small ones serve its next request, so that the usual request
 * allocates nothing; large ones are given back, so that an idle connection stays small. */
#pragma once

#include "base/bytes.h"

enum { HF_KEPT_BUFFER_BYTES = 4096, HF_KEPT_ARRAY_ITEMS = 32 };

static inline void hf_buffer_recycle(GString **buffer)
{
    if ((*buffer)->allocated_len > HF_KEPT_BUFFER_BYTES) {
        g_string_free(*buffer, true);
        *buffer = g_string_new(NULL);
    } else if ((*buffer)->len > 0) {
        g_string_truncate(*buffer, 0);
    }
}

static inline void hf_array_recycle(GArray **array)
{
    if ((*array)->len > HF_KEPT_ARRAY_ITEMS) {
        guint item_size = g_array_get_element_size(*array);
        g_array_unref(*array);
        *array = g_array_new(false, false, item_size);
    } else if ((*array)->len > 0) {
        g_array_set_size(*array, 0);
    }
}

/* After this, size more bytes can be appended without moving the buffer. */
static inline void hf_buffer_reserve(GString *buffer, size_t size)
{
    size_t used = buffer->len;
    if (used + size >= buffer->allocated_len)
        g_string_truncate(g_string_set_size(buffer, used + size), used);
}
