/* broker.c: the older entities that tell how full the broker and its queues are. The broker is the
 * tenant, as far as the caller reaches, and an artifact is a listener. */
#include "api/handler.h"
#include "api/sap/destinations.h"
#include "api/sap/entities.h"
#include "api/sap/writer.h"
#include "api/services.h"

#define BROKER_KEY "Broker1"

enum { WARNING_PERCENT = 80, CRITICAL_PERCENT = 95 };
enum { STATE_OK, STATE_WARNING, STATE_CRITICAL, STATE_COUNT };
enum { CONSUMER = 1, PRODUCER = 2 };

/* An expanded link is written in one go. */
enum { MAX_EXPANDED_QUEUES = 5000 };

static int state_at(uint64_t used, uint64_t limit)
{
    if (used * 100 >= limit * CRITICAL_PERCENT)
        return STATE_CRITICAL;
    return used * 100 > limit * WARNING_PERCENT ? STATE_WARNING : STATE_OK;
}

typedef struct {
    hf_value name;
    int64_t depth, bytes, percent;
    int state;
} usage;

static usage usage_of(const hf_queue *queue)
{
    hf_queue_stats stats = hf_queue_get_stats(queue);
    int64_t limit = hf_queue_policy(queue)->max_depth;
    usage result = {.name = hf_sap_text(hf_text(hf_queue_name(queue))),
                    .depth = (int64_t)stats.depth,
                    .bytes = (int64_t)stats.bytes};
    if (limit > 0) {
        result.percent = result.depth * 100 / limit;
        result.state = state_at(stats.depth, (uint64_t)limit);
    }
    return result;
}

static void write_state(hf_sap_request *request, const hf_queue *queue)
{
    usage of = usage_of(queue);
    hf_sap_write_row(request, (hf_value[]){of.name, hf_sap_number(of.state)});
}

static void write_usage(hf_sap_request *request, const hf_queue *queue)
{
    usage of = usage_of(queue);
    const hf_value row[] = {
        of.name,
        hf_sap_number(of.depth),
        hf_sap_number(of.bytes),
        hf_sap_number(0),
        hf_sap_number(of.state),
        hf_sap_number(of.percent),
        hf_sap_number(hf_sap_is_active(queue)),
        hf_sap_number(hf_queue_policy(queue)->order == HF_STRICT),
    };
    hf_sap_write_row(request, row);
}

static void write_if_inactive(hf_sap_request *request, const hf_queue *queue)
{
    if (!hf_sap_is_active(queue))
        write_usage(request, queue);
}

static void write_jms_queue(hf_sap_request *request, const hf_queue *queue)
{
    usage of = usage_of(queue);
    uint64_t free_bytes = hf_tenant_free_bytes(hf_call_tenant(request->call));
    hf_sap_write_row(request, (hf_value[]){of.name, hf_sap_number(of.bytes + (int64_t)free_bytes),
                                           hf_sap_number(hf_sap_is_active(queue)),
                                           hf_sap_number(of.bytes), hf_sap_number(of.state)});
}

static void write_artifacts(hf_sap_request *request, const hf_queue *queue)
{
    hf_call *call = request->call;
    g_autoptr(GArray) uses = hf_listeners_using(hf_call_push(call), hf_call_tenant(call),
                                                hf_queue_name(queue), hf_call_actor(call));
    bool by_key = request->target.entity == &hf_sap_artifacts && request->single;
    for (guint i = 0; i < uses->len; i++) {
        hf_queue_use use = g_array_index(uses, hf_queue_use, i);
        hf_value name = hf_sap_text(hf_text(use.listener));
        if (!by_key || (hf_sap_row_count(request) == 0 &&
                        hf_bytes_equal(name.string, request->target.keys[0])))
            hf_sap_write_row(
                request, (hf_value[]){name, name, hf_sap_number(use.takes ? CONSUMER : PRODUCER)});
    }
}

static void expand_artifacts(hf_sap_request *request, const hf_value *keys)
{
    hf_err err;
    const hf_queue *queue = hf_call_find(request->call, HF_QUEUE, keys[0].string, &err);
    if (queue)
        write_artifacts(request, queue);
}

typedef struct {
    hf_sap_tour tour;
    int64_t queues, bytes, in_state[STATE_COUNT];
    GPtrArray *names; /* Of the queues counted, if a link is to be expanded; else NULL. */
} census;

static void free_census(void *state)
{
    g_clear_pointer(&((census *)state)->names, g_ptr_array_unref);
    hf_sap_tour_free(state);
}

static void write_each(hf_sap_request *request, void (*write)(hf_sap_request *, const hf_queue *))
{
    const census *self = hf_sap_state_of(request, free_census);
    for (guint i = 0; i < self->names->len; i++) {
        hf_err err;
        const hf_queue *queue = hf_tenant_find(hf_call_tenant(request->call), HF_QUEUE,
                                               hf_text(self->names->pdata[i]), &err);
        if (queue)
            write(request, queue);
    }
}

static void expand_states(hf_sap_request *request, G_GNUC_UNUSED const hf_value *keys)
{
    write_each(request, write_state);
}

static void expand_inactive(hf_sap_request *request, G_GNUC_UNUSED const hf_value *keys)
{
    write_each(request, write_if_inactive);
}

static bool check_broker(const hf_sap_step *step, hf_err *err)
{
    return step->entity != &hf_sap_brokers || !step->keys[0].data ||
           hf_bytes_equal(step->keys[0], HF_LITERAL(BROKER_KEY)) ||
           hf_fail(err, HF_E_NO_ROUTE, "there is no broker '%s', only '" BROKER_KEY "'",
                   step->keys[0].data);
}

static bool read_states(hf_sap_request *request, hf_err *err)
{
    return check_broker(&request->parent, err) &&
           hf_sap_read_queues(request, request->target.keys[0], write_state, err);
}

static bool read_usages(hf_sap_request *request, hf_err *err)
{
    return check_broker(&request->parent, err) &&
           hf_sap_read_queues(request, request->target.keys[0],
                              request->parent.entity ? write_if_inactive : write_usage, err);
}

static bool read_jms_queues(hf_sap_request *request, hf_err *err)
{
    return hf_sap_read_queues(request, request->target.keys[0], write_jms_queue, err);
}

static bool read_artifacts(hf_sap_request *request, hf_err *err)
{
    return hf_sap_read_queues(request, request->parent.keys[0], write_artifacts, err);
}

static bool count_queue(hf_sap_tour *tour, hf_queue *queue)
{
    census *self = HF_OWNER(tour, census, tour);
    usage of = usage_of(queue);
    if (++self->queues <= MAX_EXPANDED_QUEUES && self->names)
        g_ptr_array_add(self->names, g_strdup(hf_queue_name(queue)));
    self->bytes += of.bytes;
    self->in_state[of.state]++;
    return true;
}

static void write_broker(hf_sap_tour *tour)
{
    const census *self = HF_OWNER(tour, census, tour);
    hf_call *call = tour->request->call;
    if (self->queues > MAX_EXPANDED_QUEUES && self->names) {
        hf_err err;
        hf_err_set(&err, HF_E_INVALID, "$expand is not supported past %d queues; follow the link",
                   MAX_EXPANDED_QUEUES);
        hf_refuse(call, &err);
        return;
    }
    uint64_t capacity = (uint64_t)self->bytes + hf_tenant_free_bytes(hf_call_tenant(call));
    const hf_value never_high = hf_sap_number(0); /* Holdfast has no such quota. */
    const hf_value row[] = {
        hf_sap_text(HF_LITERAL(BROKER_KEY)),
        hf_sap_number(self->bytes),
        hf_sap_number((int64_t)capacity),
        hf_sap_number(HF_MAX_QUEUES),
        hf_sap_number(self->queues),
        hf_sap_number(self->in_state[STATE_OK]),
        hf_sap_number(self->in_state[STATE_WARNING]),
        hf_sap_number(self->in_state[STATE_CRITICAL]),
        never_high,
        never_high,
        never_high,
        hf_sap_number(state_at((uint64_t)self->queues, HF_MAX_QUEUES) != STATE_OK),
        hf_sap_number(state_at((uint64_t)self->bytes, capacity) != STATE_OK),
    };
    hf_sap_write_row(tour->request, row);
    hf_sap_finish(tour->request);
}

static bool read_broker(hf_sap_request *request, hf_err *err)
{
    if (!check_broker(&request->target, err))
        return false;
    census *self = g_new(census, 1);
    *self = (census){.tour = {request, HF_QUEUE, count_queue, .finished = write_broker}};
    if (request->writer->shape.expanded)
        self->names = g_ptr_array_new_with_free_func(g_free);
    hf_sap_attach(request, self, free_census);
    hf_sap_tour_resume(&self->tour);
    return true;
}

const hf_sap_entity hf_sap_brokers = {
    .set = "JmsBrokers",
    .type = "JmsBroker",
    .properties = (const hf_sap_property[]){{.name = "Key"},
                                            {"Capacity", .type = HF_EDM_INT64},
                                            {"MaxCapacity", .type = HF_EDM_INT64},
                                            {"MaxQueueNumber", .type = HF_EDM_INT64},
                                            {"QueueNumber", .type = HF_EDM_INT64},
                                            {"CapacityOk", .type = HF_EDM_INT64},
                                            {"CapacityWarning", .type = HF_EDM_INT64},
                                            {"CapacityError", .type = HF_EDM_INT64},
                                            {"IsTransactedSessionsHigh", .type = HF_EDM_INT32},
                                            {"IsConsumersHigh", .type = HF_EDM_INT32},
                                            {"IsProducersHigh", .type = HF_EDM_INT32},
                                            {"IsQueuesHigh", .type = HF_EDM_INT32},
                                            {"IsMessageSpoolHigh", .type = HF_EDM_INT32},
                                            {0}},
    .key_count = 1,
    .links = (const hf_sap_link[]){{"QueueStates", &hf_sap_queue_states, true, expand_states},
                                   {"InactiveQueues", &hf_sap_queue_usages, true, expand_inactive},
                                   {0}},
    .options = HF_SAP_SELECT | HF_SAP_EXPAND,
    .read = {read_broker, HF_ROLE_READ},
};

const hf_sap_entity hf_sap_queue_states = {
    .set = "QueueStates",
    .type = "QueueState",
    .properties = (const hf_sap_property[]){{.name = "Name"}, {"State", .type = HF_EDM_INT64}, {0}},
    .key_count = 1,
    .options = HF_SAP_SELECT,
    .read = {read_states, HF_ROLE_READ},
};

const hf_sap_entity hf_sap_queue_usages = {
    .set = "Queues",
    .type = "Queue",
    .properties = (const hf_sap_property[]){{.name = "Name"},
                                            {"NumbOfMsgs", .type = HF_EDM_INT64},
                                            {"Size", .type = HF_EDM_INT64},
                                            {"Type", .type = HF_EDM_INT64},
                                            {"State", .type = HF_EDM_INT64},
                                            {"FillGrade", .type = HF_EDM_INT64},
                                            {"Active", .type = HF_EDM_INT64},
                                            {"Exclusive", .type = HF_EDM_INT64},
                                            {0}},
    .key_count = 1,
    .links = (const hf_sap_link[]){{"Messages", &hf_sap_jms_messages, .to_many = true},
                                   {"Artifacts", &hf_sap_artifacts, true, expand_artifacts},
                                   {0}},
    .options = HF_SAP_SELECT | HF_SAP_EXPAND,
    .read = {read_usages, HF_ROLE_READ},
};

const hf_sap_entity hf_sap_jms_queues = {
    .set = "JmsQueues",
    .type = "JmsQueue",
    .properties = (const hf_sap_property[]){{.name = "Name"},
                                            {"MaxQueueSize", .type = HF_EDM_INT64},
                                            {"ActiveState", .type = HF_EDM_INT64},
                                            {"QueueSize", .type = HF_EDM_INT64},
                                            {"State", .type = HF_EDM_INT64},
                                            {0}},
    .key_count = 1,
    .options = HF_SAP_SELECT,
    .read = {read_jms_queues, HF_ROLE_READ},
};

const hf_sap_entity hf_sap_artifacts = {
    .set = "JmsArtifacts",
    .type = "JmsArtifact",
    .properties =
        (const hf_sap_property[]){
            {.name = "Name"}, {.name = "Id"}, {"Direction", .type = HF_EDM_INT64}, {0}},
    .key_count = 1,
    .options = HF_SAP_SELECT,
    .read = {read_artifacts, HF_ROLE_READ},
};
