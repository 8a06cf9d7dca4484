#include "api/amqp/link.h"

void hf_amqp_unsettled_init(hf_amqp_unsettled *unsettled)
{
    *unsettled = (hf_amqp_unsettled){.deliveries = g_ptr_array_new()};
}

void hf_amqp_unsettled_clear(hf_amqp_unsettled *unsettled)
{
    g_ptr_array_set_free_func(unsettled->deliveries, g_free);
    g_ptr_array_unref(unsettled->deliveries);
}

hf_amqp_delivery *hf_amqp_unsettled_add(hf_amqp_unsettled *unsettled, hf_amqp_delivery delivery)
{
    hf_amqp_delivery *added = g_new(hf_amqp_delivery, 1);
    *added = delivery;
    added->member.data = added;
    g_ptr_array_add(unsettled->deliveries, added);
    g_queue_push_tail_link(&added->link->out.unsettled, &added->member);
    unsettled->count++;
    added->link->connection->unsettled_count++;
    return added;
}

void hf_amqp_unsettled_remove(hf_amqp_unsettled *unsettled, hf_amqp_delivery *delivery)
{
    hf_amqp_link *link = g_steal_pointer(&delivery->link);
    g_queue_unlink(&link->out.unsettled, &delivery->member);
    unsettled->count--;
    link->connection->unsettled_count--;
}

void hf_amqp_unsettled_sweep(hf_amqp_unsettled *unsettled)
{
    if (unsettled->deliveries->len <= 2 * unsettled->count)
        return;
    g_autoptr(GPtrArray) all = unsettled->deliveries;
    unsettled->deliveries = g_ptr_array_sized_new((guint)unsettled->count);
    for (guint i = 0; i < all->len; i++) {
        hf_amqp_delivery *delivery = all->pdata[i];
        if (delivery->link)
            g_ptr_array_add(unsettled->deliveries, delivery);
        else
            g_free(delivery);
    }
}

hf_amqp_range hf_amqp_unsettled_range(const hf_amqp_unsettled *unsettled, uint32_t first,
                                      uint32_t last)
{
    int64_t start = unsettled->next_id - (uint32_t)((uint32_t)unsettled->next_id - first);
    return (hf_amqp_range){start, MIN(start + hf_amqp_lead(last, first), unsettled->next_id - 1)};
}

guint hf_amqp_unsettled_seek(const hf_amqp_unsettled *unsettled, int64_t id)
{
    guint low = 0;
    for (guint high = unsettled->deliveries->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (((hf_amqp_delivery *)unsettled->deliveries->pdata[middle])->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
