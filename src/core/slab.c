#include "core/slab.h"

#include <string.h>

void hf_slab_init(hf_slab *slab, size_t item_bytes, size_t set_count, hf_memory *memory)
{
    *slab = (hf_slab){.item_bytes = item_bytes,
                      .charge_bytes = item_bytes + set_count * sizeof(hf_handle),
                      .memory = memory,
                      .pages = g_array_new(false, true, sizeof(hf_slab_page)),
                      .with_room = g_array_new(false, false, sizeof(guint))};
}

static uint16_t *next_free(const hf_slab *slab, const hf_slab_page *page, size_t index)
{
    return (uint16_t *)(void *)(page->items + index * slab->item_bytes);
}

static void open_page(hf_slab *slab, hf_slab_page *page)
{
    *page = (hf_slab_page){.items = g_malloc(HF_SLAB_PAGE_ITEMS * slab->item_bytes)};
    for (size_t i = 0; i < HF_SLAB_PAGE_ITEMS; i++)
        *next_free(slab, page, i) = (uint16_t)(i + 1);
    slab->memory->used += HF_SLAB_PAGE_ITEMS * slab->charge_bytes;
}

static void close_page(hf_slab *slab, hf_slab_page *page)
{
    if (page->items)
        slab->memory->used -= HF_SLAB_PAGE_ITEMS * slab->charge_bytes;
    g_clear_pointer(&page->items, g_free);
}

void hf_slab_clear(hf_slab *slab)
{
    for (guint i = 0; i < slab->pages->len; i++)
        close_page(slab, &g_array_index(slab->pages, hf_slab_page, i));
    g_array_unref(slab->pages);
    g_array_unref(slab->with_room);
}

static guint current_page(const hf_slab *slab)
{
    return g_array_index(slab->with_room, guint, slab->with_room->len - 1);
}

hf_handle hf_slab_take(hf_slab *slab)
{
    if (slab->with_room->len == 0) {
        g_array_append_val(slab->with_room, slab->pages->len);
        g_array_set_size(slab->pages, slab->pages->len + 1);
    }
    guint number = current_page(slab);
    hf_slab_page *page = &g_array_index(slab->pages, hf_slab_page, number);
    if (!page->items)
        open_page(slab, page);

    hf_handle handle = number * HF_SLAB_PAGE_ITEMS + page->first_free + 1;
    page->first_free = *next_free(slab, page, page->first_free);
    if (++page->used == HF_SLAB_PAGE_ITEMS)
        g_array_set_size(slab->with_room, slab->with_room->len - 1);
    else
        __builtin_prefetch(next_free(slab, page, page->first_free), true);
    return handle;
}

void hf_slab_give_back(hf_slab *slab, hf_handle handle)
{
    guint number = (handle - 1) / HF_SLAB_PAGE_ITEMS;
    hf_slab_page *page = &g_array_index(slab->pages, hf_slab_page, number);
    uint16_t index = (handle - 1) % HF_SLAB_PAGE_ITEMS;
    *next_free(slab, page, index) = page->first_free;
    page->first_free = index;
    if (page->used-- == HF_SLAB_PAGE_ITEMS)
        g_array_append_val(slab->with_room, number);
    /* The first page stays, or a queue that is often empty would keep opening and closing it. */
    if (page->used == 0 && number > 0)
        close_page(slab, page);
}
