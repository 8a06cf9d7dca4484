#include "api/sap/destinations.h"

#include "api/handler.h"

enum { DESTINATIONS_PER_SLICE = 128 };

bool hf_sap_is_active(const hf_queue *queue)
{
    const hf_policy *policy = hf_queue_policy(queue);
    return policy->send_enabled && policy->deliver_enabled;
}

static void run_slice(hf_task *task)
{
    hf_sap_tour *tour = HF_OWNER(task, hf_sap_tour, task);
    hf_call *call = tour->request->call;
    hf_err err;
    if (!hf_tenant_check(hf_call_tenant(call), &err)) {
        hf_refuse(call, &err);
        return;
    }
    for (int i = 0; i < DESTINATIONS_PER_SLICE; i++) {
        hf_queue *queue = hf_tenant_next(hf_call_tenant(call), tour->kind, tour->after);
        if (!queue) {
            if (tour->finished)
                tour->finished(tour);
            else
                hf_sap_finish(tour->request);
            return;
        }
        g_strlcpy(tour->after, hf_queue_name(queue), sizeof tour->after);
        if (hf_user_reaches(hf_call_user(call), hf_text(tour->after)) && !tour->visit(tour, queue))
            return;
    }
    hf_sap_tour_resume(tour);
}

void hf_sap_tour_resume(hf_sap_tour *tour)
{
    tour->task.run = run_slice;
    hf_task_yield(hf_call_runtime(tour->request->call), &tour->task);
}

void hf_sap_tour_free(void *tour)
{
    hf_task_cancel(&((hf_sap_tour *)tour)->task);
    g_free(tour);
}

typedef struct {
    hf_sap_tour tour;
    void (*write)(hf_sap_request *request, const hf_queue *queue);
} listing;

static bool list_queue(hf_sap_tour *tour, hf_queue *queue)
{
    HF_OWNER(tour, listing, tour)->write(tour->request, queue);
    return true;
}

bool hf_sap_read_queues(hf_sap_request *request, hf_bytes name,
                        void (*write)(hf_sap_request *request, const hf_queue *queue), hf_err *err)
{
    if (name.data) {
        const hf_queue *queue = hf_call_find(request->call, HF_QUEUE, name, err);
        if (!queue)
            return false;
        write(request, queue);
        hf_sap_finish(request);
        return true;
    }
    listing *self = g_new(listing, 1);
    *self = (listing){{.request = request, .kind = HF_QUEUE, .visit = list_queue}, write};
    hf_sap_attach(request, self, hf_sap_tour_free);
    hf_sap_tour_resume(&self->tour);
    return true;
}
