/* link.c: attaching and detaching, for links of every kind. */
#include "api/amqp/link.h"
#include "api/amqp/terminus.h"

enum {
    MAX_LINKS = 10000,                  /* Of a connection. */
    MAX_REFUSED = 100,                  /* Links over the limit that the peer has yet to detach. */
    MAX_LINK_WEIGHT = 64 * 1024 * 1024, /* Of them all. A usual one has a few KiB. */
    LATE_OUTCOME_MS = 2000,             /* Qpid JMS releases its prefetch only after the detach. */
};

void hf_amqp_link_set_node(hf_amqp_link *link, hf_destination destination)
{
    hf_bytes name = destination.name;
    char *copy = g_strndup(name.data, name.size);
    g_free((char *)link->node.name.data);
    link->node = (hf_destination){destination.kind, hf_text(copy)};
}

bool hf_amqp_link_make_node(hf_amqp_link *link, pn_terminus_t *terminus, hf_err *err)
{
    hf_kind kind = hf_amqp_terminus_destination(terminus).kind == HF_TOPIC ? HF_TOPIC : HF_QUEUE;
    if (!link->owns_node) {
        const hf_queue *made = hf_temporary_create(link->connection->core, kind, err);
        if (!made)
            return false;
        hf_amqp_link_set_node(link, (hf_destination){kind, hf_text(hf_queue_name(made))});
        link->owns_node = true;
    }
    pn_terminus_set_address(terminus, link->node.name.data);
    return true;
}

/* Nothing more passes over the link, though what has passed may still be settled. */
static void stop(hf_amqp_link *link)
{
    hf_err ignored; /* An operator may have deleted it. */
    hf_amqp_stop_supply(link);
    hf_amqp_coordinator_close(link, true);
    if (link->owns_node)
        hf_temporary_delete(link->connection->core, link->node, true, &ignored);
    link->owns_node = false;
}

void hf_amqp_link_discard(hf_amqp_link *link)
{
    hf_amqp_connection *connection = link->connection;
    link->out.core = NULL;
    hf_amqp_stop_supply(link);
    hf_amqp_coordinator_close(link, false);
    hf_amqp_drop_partial(link);
    hf_task_cancel(&link->expiry);
    connection->unsettled_bytes -= link->out.unsettled_bytes;
    connection->link_count--;
    connection->link_weight -= link->weight;
    if (!link->detached)
        g_hash_table_remove(connection->numbers, &link->number);
    pn_link_set_context(link->engine, NULL);
    g_queue_unlink(&link->session->links, &link->member);
    g_free((char *)link->node.name.data);
    g_free(link->out.subscription);
    g_free(link->failure);
    g_free(link);
}

void hf_amqp_link_free(hf_amqp_link *link)
{
    hf_amqp_connection *connection = link->connection;
    pn_link_t *engine = link->engine;
    stop(link);
    if (pn_link_is_sender(engine)) {
        hf_amqp_put_back(link);
        /* The engine keeps a link for good if the peer's window has shut in one of its frames. */
        connection->link_count += pn_link_queued(engine) > 0;
    }
    hf_amqp_link_discard(link);
    hf_amqp_flush(connection);
    pn_link_free(engine);
}

static void on_expiry(hf_task *task)
{
    hf_amqp_link_free(HF_OWNER(task, hf_amqp_link, expiry));
}

void hf_amqp_link_fail(hf_amqp_link *link, const hf_amqp_error *error)
{
    if (link->failure)
        return;
    link->failure = g_memdup2(error, sizeof *error);
    stop(link);
    hf_amqp_explain(pn_link_condition(link->engine), error, link->connection->user);
    pn_link_close(link->engine);
    hf_amqp_flush(link->connection);
}

/* Unlike that of any other link, or of a session. */
static uint64_t number_of(const hf_amqp_frame *attach)
{
    return ((uint64_t)attach->handle + 1) << 16 | attach->channel;
}

/* For what no refusal of the link alone could mend. */
static bool check_attach(hf_amqp_connection *connection, pn_link_t *engine, hf_amqp_error *error)
{
    uint64_t number = number_of(&connection->frame);
    if (!(pn_link_state(engine) & PN_LOCAL_UNINIT))
        return hf_amqp_refuse(error, HF_AMQP_ILLEGAL_STATE,
                              "the session already has a link of that name");
    if (g_hash_table_contains(connection->numbers, &number))
        return hf_amqp_refuse(error, "amqp:session:handle-in-use", "handle %u has a link already",
                              connection->frame.handle);
    if (connection->link_count > MAX_LINKS + MAX_REFUSED)
        return hf_amqp_refuse(error, HF_AMQP_LIMIT_EXCEEDED,
                              "the connection keeps attaching links past the limit of %d",
                              MAX_LINKS);
    return connection->link_weight + connection->frame.weight <= MAX_LINK_WEIGHT ||
           hf_amqp_refuse(error, HF_AMQP_LIMIT_EXCEEDED,
                          "the names, filters and properties of the connection's links can take "
                          "%zu MiB together",
                          MAX_LINK_WEIGHT / HF_MIB);
}

static hf_amqp_link *add_link(hf_amqp_session *session, pn_link_t *engine)
{
    hf_amqp_connection *connection = session->connection;
    hf_amqp_link *link = g_new(hf_amqp_link, 1);
    *link = (hf_amqp_link){.connection = connection,
                           .session = session,
                           .member.data = link,
                           .number = number_of(&connection->frame),
                           .weight = connection->frame.weight,
                           .engine = engine,
                           .expiry.run = on_expiry};
    g_queue_push_tail_link(&session->links, &link->member);
    g_hash_table_add(connection->numbers, &link->number);
    connection->link_count++;
    connection->link_weight += link->weight;
    pn_link_set_context(engine, link);
    pn_terminus_copy(pn_link_source(engine), pn_link_remote_source(engine));
    pn_terminus_copy(pn_link_target(engine), pn_link_remote_target(engine));
    return link;
}

static bool open_link(hf_amqp_link *link, hf_amqp_error *error)
{
    if (link->connection->link_count > MAX_LINKS)
        return hf_fail(&error->err, HF_E_QUOTA, "the connection has %d links, which is the limit",
                       MAX_LINKS);
    return pn_link_is_sender(link->engine) ? hf_amqp_consumer_open(link, error)
                                           : hf_amqp_producer_open(link, error);
}

bool hf_amqp_attach(hf_amqp_session *session, pn_link_t *engine)
{
    hf_amqp_connection *connection = session->connection;
    hf_amqp_link *link = pn_link_get_context(engine);
    hf_amqp_error error = {0};
    bool is_retry = link && (pn_link_state(engine) & PN_LOCAL_UNINIT);
    if (!is_retry && !check_attach(connection, engine, &error)) {
        hf_amqp_fail(connection, HF_VANISHED, error.condition, "%s", error.err.message);
        return true;
    }
    if (!is_retry)
        link = add_link(session, engine);
    bool opened = open_link(link, &error);
    if (!opened && error.err.code == HF_E_AGAIN)
        return false;
    pn_link_open(engine);
    if (!opened) {
        /* A client takes any terminus of the broker's for success. */
        pn_terminus_set_type(pn_link_is_sender(engine) ? pn_link_source(engine)
                                                       : pn_link_target(engine),
                             PN_UNSPECIFIED);
        hf_amqp_link_fail(link, &error);
    }
    return true;
}

bool hf_amqp_detach(hf_amqp_link *link, bool closing)
{
    pn_link_t *engine = link->engine;
    hf_amqp_error error = {0};
    stop(link);
    if (closing && link->out.subscription && !link->failure &&
        !hf_amqp_unsubscribe(link, &error.err)) {
        if (error.err.code == HF_E_AGAIN)
            return false;
        hf_amqp_link_fail(link, &error);
    }
    link->detached = true;
    g_hash_table_remove(link->connection->numbers, &link->number);
    if (!closing && !link->failure)
        pn_link_detach(engine);
    pn_link_close(engine);
    hf_amqp_flush(link->connection);
    if (link->out.unsettled_bytes > 0)
        hf_task_after(link->connection->server->runtime, &link->expiry, LATE_OUTCOME_MS);
    else
        hf_amqp_link_free(link);
    return true;
}
