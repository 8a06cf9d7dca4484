#include "core/plan.h"

#include "base/text.h"
#include "core/content.h"
#include "core/ids.h"
#include "core/state.h"
#include "core/subscriptions.h"

/* A plan cannot yield, and its messages times their subscriptions have no other bound. */
enum { ROUTING_BUDGET = 100 * HF_SLICE };

typedef struct {
    hf_outgoing *outgoing;
    hf_queue *destination;
    guint first_target; /* Of a topic, in the plan's targets. */
    hf_dedup_record digest;
} step;

struct hf_plan {
    hf_tenant *tenant;
    hf_publisher publisher;
    uint64_t number;
    int64_t now_ms;
    size_t bytes;
    int64_t routing_budget;
    GArray *steps;
    GPtrArray *targets;
    GPtrArray *destinations; /* Each that gets a message, once. */
    GPtrArray *stand_ins;
};

hf_plan *hf_plan_new(hf_tenant *tenant)
{
    hf_plan *plan = g_new(hf_plan, 1);
    *plan = (hf_plan){.tenant = tenant,
                      .steps = g_array_new(false, false, sizeof(step)),
                      .targets = g_ptr_array_new(),
                      .destinations = g_ptr_array_new(),
                      .stand_ins = g_ptr_array_new_with_free_func(hf_queue_free)};
    return plan;
}

void hf_plan_free(hf_plan *plan)
{
    g_array_unref(plan->steps);
    g_ptr_array_unref(plan->targets);
    g_ptr_array_unref(plan->destinations);
    g_ptr_array_unref(plan->stand_ins);
    g_free(plan);
}

hf_plan *hf_plan_begin(hf_tenant *tenant, hf_publisher publisher)
{
    hf_plan *plan = tenant->plan;
    plan->publisher = publisher;
    plan->number++;
    plan->now_ms = hf_now_ms(tenant->runtime);
    plan->bytes = 0;
    plan->routing_budget = ROUTING_BUDGET;
    g_array_set_size(plan->steps, 0);
    g_ptr_array_set_size(plan->targets, 0);
    g_ptr_array_set_size(plan->destinations, 0);
    g_ptr_array_set_size(plan->stand_ins, 0);
    return plan;
}

hf_queue *hf_plan_destination(hf_plan *plan, hf_destination to, hf_err *err)
{
    HF_ASSERT(to.kind == HF_QUEUE || to.kind == HF_TOPIC);
    if (to.kind == HF_QUEUE || hf_is_temporary(to.name))
        return hf_tenant_find(plan->tenant, to.kind, to.name, err);
    if (!hf_tenant_check(plan->tenant, err) || !hf_check_destination_name(HF_TOPIC, to.name, err))
        return NULL;
    hf_queue *topic = hf_tenant_look_up(plan->tenant, HF_TOPIC, to.name);
    if (topic)
        return topic;
    topic = g_new(hf_queue, 1);
    *topic = (hf_queue){.tenant = plan->tenant,
                        .name = g_strndup(to.name.data, to.name.size),
                        .policy = hf_policy_default(HF_TOPIC, NULL)};
    g_ptr_array_add(plan->stand_ins, topic);
    return topic;
}

static uint64_t next_id(const hf_plan *plan)
{
    return hf_journal_next_id_at(plan->tenant->journal, plan->now_ms);
}

/* A topic goes by its name, so that declaring it changes nothing. */
static hf_dedup_record digest_of(const hf_queue *destination, hf_bytes key)
{
    return hf_dedup_digest(destination->policy.kind == HF_TOPIC
                               ? hf_dedup_digest(0, hf_text(destination->name)).digest[0]
                               : destination->id,
                           key);
}

static bool is_duplicate(const hf_plan *plan, const step *self)
{
    hf_outgoing *outgoing = self->outgoing;
    uint64_t original = outgoing->idempotency_key.size > 0
                            ? hf_dedup_find(&plan->tenant->dedup, &self->digest, plan->now_ms)
                            : 0;
    if ((outgoing->duplicate = original != 0)) {
        /* A commit that has to wait may find the window over, and then needs the message's own. */
        if (outgoing->staged_bytes == 0)
            outgoing->id = original;
        outgoing->copies = 0;
    }
    return outgoing->duplicate;
}

static void count_for(hf_plan *plan, hf_queue *destination)
{
    if (destination->plan_number != plan->number) {
        destination->plan_number = plan->number;
        destination->planned = 0;
        g_ptr_array_add(plan->destinations, destination);
    }
    destination->planned++;
}

/* The message as it is stored. */
static hf_message message_of(const step *self, hf_binary_id *space)
{
    const hf_outgoing *outgoing = self->outgoing;
    bool published = self->destination->policy.kind == HF_TOPIC;
    hf_message message = outgoing->message;
    if (message.timestamp_ms == 0)
        message.timestamp_ms = outgoing->sent_ms;
    message.topic = hf_text(published ? self->destination->name : NULL);
    if (published && message.message_id.size == 0) {
        *space = hf_made_message_id(self->destination->tenant->name, outgoing->id);
        message.message_id = hf_text(space->text);
    }
    return message;
}

static bool route(hf_plan *plan, const step *self, hf_err *err)
{
    hf_outgoing *outgoing = self->outgoing;
    if (plan->routing_budget <= 0)
        return hf_fail(err, HF_E_TOO_LARGE,
                       "testing more than %u messages against the selectors of their topics' "
                       "subscriptions takes too long; publish fewer at a time",
                       plan->steps->len);
    hf_binary_id space;
    hf_queued queued = {.id = outgoing->id,
                        .tenant = plan->tenant->name,
                        .expires_ms = outgoing->ttl_ms ? outgoing->sent_ms + outgoing->ttl_ms : 0,
                        .message = message_of(self, &space)};
    hf_subscriptions_route(plan->tenant, &queued, plan->publisher, plan->targets,
                           &plan->routing_budget);
    outgoing->copies = plan->targets->len - self->first_target;
    for (guint i = self->first_target; i < plan->targets->len; i++) {
        if (!hf_content_check_size(plan->targets->pdata[i], &outgoing->message, err))
            return false;
        count_for(plan, plan->targets->pdata[i]);
    }
    plan->bytes += HF_BINARY_ID_LENGTH + HF_MAX_NAME_LENGTH +
                   outgoing->copies * (HF_RECORD_NUMBER_BYTES + outgoing->message.key.size);
    return true;
}

bool hf_plan_add(hf_plan *plan, hf_queue *destination, hf_outgoing *outgoing, hf_err *err)
{
    size_t bytes = outgoing->staged_bytes;
    if (bytes == 0) {
        if (!hf_outgoing_check(destination, outgoing, &bytes, err))
            return false;
        outgoing->id = next_id(plan);
        outgoing->sent_ms = plan->now_ms;
    }
    step self = {outgoing, destination, .first_target = plan->targets->len};
    if (outgoing->idempotency_key.size > 0)
        self.digest = digest_of(destination, outgoing->idempotency_key);
    /* A sender who lost the first answer gets it again, even if the queue has since filled. */
    if (is_duplicate(plan, &self))
        return true;

    outgoing->copies = 1;
    if (destination->policy.kind == HF_TOPIC && !route(plan, &self, err))
        return false;
    count_for(plan, destination);
    g_array_append_val(plan->steps, self);
    return (plan->bytes += bytes) <= HF_MAX_BATCH_BYTES ||
           hf_fail(err, HF_E_TOO_LARGE, "a batch can take at most %d bytes, with all its copies",
                   HF_MAX_BATCH_BYTES);
}

bool hf_plan_reserve(hf_plan *plan, size_t extra_bytes, hf_err *err)
{
    for (guint i = 0; i < plan->destinations->len; i++) {
        const hf_queue *destination = plan->destinations->pdata[i];
        if (!hf_queue_check_room(destination, destination->planned, err))
            return false;
    }
    return plan->bytes + extra_bytes == 0 ||
           hf_tenant_reserve(plan->tenant, plan->bytes > 0 ? HF_CLAIM_GROW : HF_CLAIM_DRAIN,
                             plan->bytes + extra_bytes, err);
}

static void store_copies(hf_plan *plan, const step *self, hf_record *record)
{
    const hf_outgoing *outgoing = self->outgoing;
    hf_message_record *copy = &record->message;
    uint32_t envelope_bytes = copy->envelope_bytes;
    copy->hops = outgoing->hops;
    copy->shared = outgoing->copies > 1;
    for (size_t i = 0; i < outgoing->copies; i++) {
        const hf_queue *queue = plan->targets->pdata[self->first_target + i];
        copy->id = copy->position = next_id(plan);
        copy->envelope_bytes = queue->policy.history == HF_HISTORY_ALL ? envelope_bytes : 0;
        hf_outgoing_place(queue, outgoing, copy);
        hf_tenant_write(plan->tenant, record);
    }
}

static void store(hf_plan *plan, const step *self)
{
    const hf_outgoing *outgoing = self->outgoing;
    hf_binary_id space;
    hf_message message = message_of(self, &space);
    hf_record record = {.kind = HF_RECORD_MESSAGE};
    hf_content_write(self->destination, &message, &record.message);
    if (self->destination->policy.kind == HF_TOPIC) {
        store_copies(plan, self, &record);
        return;
    }
    record.message.id = outgoing->id;
    /* What a transaction sends arrives with its commit. */
    record.message.position = outgoing->staged_bytes > 0 ? next_id(plan) : outgoing->id;
    hf_outgoing_place(self->destination, outgoing, &record.message);
    hf_tenant_write(plan->tenant, &record);
}

void hf_plan_store(hf_plan *plan)
{
    for (guint i = 0; i < plan->steps->len; i++) {
        step *self = &g_array_index(plan->steps, step, i);
        int64_t window_ms = self->destination->policy.dedup_window_ms;
        if (is_duplicate(plan, self)) /* Of one in the same plan. */
            continue;
        self->destination->traffic.arrived += self->destination->policy.kind == HF_TOPIC;
        if (self->outgoing->copies > 0)
            store(plan, self);
        if (self->outgoing->idempotency_key.size == 0 || window_ms == 0)
            continue;
        self->digest.message_id = self->outgoing->id;
        self->digest.until_ms = plan->now_ms + window_ms;
        hf_tenant_write(plan->tenant, &(hf_record){.kind = HF_RECORD_DEDUP, .dedup = self->digest});
    }
}
