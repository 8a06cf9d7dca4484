/* Putting back what a session held when it ended. That may be very many messages, and many sessions
 * may end at once, so one turn puts back a slice's worth and the rest outlive their sessions. */
#include "core/clients.h"

typedef struct {
    GQueue deliveries;
    hf_ack_mode mode;
    hf_departure departure;
} estate;

static void free_estate(void *data)
{
    estate *left = data;
    while (left->deliveries.head)
        g_free(g_queue_pop_head_link(&left->deliveries)->data);
    g_free(left);
}

static hf_verdict verdict_on(const estate *left, const hf_delivery *delivery)
{
    bool was_read = delivery->handed || delivery->taken_by;
    if (left->departure == HF_CLOSED && was_read)
        return (hf_verdict){HF_NACK,
                            HF_LITERAL("the session was closed with no acknowledgement or commit"),
                            .first_at_once = true};
    if (left->departure == HF_VANISHED && (was_read || left->mode == HF_ACK_EACH))
        return (hf_verdict){HF_ABANDON, HF_LITERAL("the consumer vanished with no verdict"),
                            .uncharged = !delivery->alone};
    return (hf_verdict){.outcome = HF_RELEASE};
}

static void put_back_some(hf_tenant *tenant)
{
    hf_departures *all = &tenant->departures;
    if (!tenant->serving) /* The recovery ends their leases. */
        g_queue_clear_full(&all->estates, free_estate);
    for (; all->estates.head && all->spent < HF_SLICE; all->spent += HF_COST_CHANGE) {
        estate *left = all->estates.head->data;
        g_autofree hf_delivery *delivery = g_queue_pop_head_link(&left->deliveries)->data;
        hf_verdict verdict = verdict_on(left, delivery);
        hf_settle_unattended(tenant, &verdict, delivery->receipt);
        if (!left->deliveries.head)
            free_estate(g_queue_pop_head(&all->estates));
    }
    if (all->spent > 0)
        hf_task_yield(tenant->runtime, &all->next_slice);
}

static void on_next_slice(hf_task *task)
{
    hf_tenant *tenant = HF_OWNER(task, hf_tenant, departures.next_slice);
    tenant->departures.spent = 0;
    put_back_some(tenant);
}

void hf_departure_put_back(hf_session *session, hf_departure departure)
{
    hf_tenant *tenant = session->connection->tenant;
    estate left = {session->deliveries, session->mode, departure};
    g_queue_init(&session->deliveries);
    g_queue_push_tail(&tenant->departures.estates, g_memdup2(&left, sizeof left));
    tenant->departures.next_slice.run = on_next_slice;
    put_back_some(tenant);
}

void hf_departures_clear(hf_departures *departures)
{
    hf_task_cancel(&departures->next_slice);
    g_queue_clear_full(&departures->estates, free_estate);
}
