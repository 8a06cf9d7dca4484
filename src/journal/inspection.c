#include "journal/inspection.h"

static int by_offset(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    uint64_t first = ((const hf_blob *)a)->offset;
    uint64_t second = ((const hf_blob *)b)->offset;
    return (first > second) - (first < second);
}

void hf_inspection_init(hf_inspection *inspection)
{
    *inspection = (hf_inspection){.damage = g_ptr_array_new_with_free_func(g_free),
                                  .notes = g_ptr_array_new_with_free_func(g_free),
                                  .strays = g_tree_new_full(by_offset, NULL, g_free, NULL)};
}

void hf_inspection_clear(hf_inspection *inspection)
{
    g_ptr_array_unref(inspection->damage);
    g_ptr_array_unref(inspection->notes);
    g_tree_unref(inspection->strays);
}

void hf_found(GPtrArray *sentences, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(sentences, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
