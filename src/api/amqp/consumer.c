/* consumer.c: what a receiving client attaches to: a queue, a topic or a subscription.
 *
 * A subscription is named by its link, up to the first '|'; Qpid JMS puts "global" after that when
 * there is no client id. A link with no source asks for the durable subscription of its name, as a
 * rule only to delete it, so it becomes a consumer when it first gives credit. */
#include "api/amqp/link.h"
#include "api/amqp/terminus.h"

static hf_bytes subscription_name(const hf_amqp_link *link)
{
    const char *name = pn_link_name(link->engine);
    return (hf_bytes){name, strcspn(name, "|")};
}

static hf_subscription_name called(const hf_amqp_link *link)
{
    const char *client_id =
        link->out.global ? NULL
                         : pn_connection_remote_container(link->connection->engine.connection);
    return (hf_subscription_name){hf_text(client_id), hf_text(link->out.subscription)};
}

static void keep_subscription(hf_amqp_link *link, bool global)
{
    hf_bytes name = subscription_name(link);
    link->out.subscription = g_strndup(name.data, name.size);
    link->out.global = global;
}

static bool find_subscription(hf_amqp_link *link, hf_err *err)
{
    hf_amqp_connection *connection = link->connection;
    const char *suffix = pn_link_name(link->engine) + subscription_name(link).size;
    keep_subscription(link, g_str_has_prefix(suffix, "|global"));
    if (!hf_user_may(connection->user, HF_ROLE_RECEIVE, (hf_bytes){0}, err))
        return false;
    const hf_subscription *found =
        hf_subscription_find(connection->tenant, called(link), &connection->actor.actor, err);
    if (found)
        hf_amqp_describe_subscription(pn_link_source(link->engine), &found->conf, link->out.global);
    return found != NULL;
}

bool hf_amqp_consumer_resume(hf_amqp_link *link, hf_err *err)
{
    hf_consumer_conf conf = {.from.kind = HF_TOPIC,
                             .subscription = hf_text(link->out.subscription),
                             .durable = true,
                             .shared = link->out.global,
                             .global = link->out.global};
    hf_amqp_deliver_to(link, &conf);
    return (link->out.core = hf_consumer_open(link->session->core, &conf, err)) != NULL;
}

bool hf_amqp_unsubscribe(hf_amqp_link *link, hf_err *err)
{
    hf_amqp_connection *connection = link->connection;
    /* What this session's closed consumers still hold would keep the subscription in use. */
    hf_amqp_put_back(link);
    return hf_unsubscribe(connection->tenant, called(link), true, &connection->actor.actor, err);
}

static bool read_source(hf_amqp_link *link, pn_terminus_t *source, hf_consumer_conf *conf,
                        hf_err *err)
{
    hf_amqp_connection *connection = link->connection;
    bool copies = pn_terminus_get_distribution_mode(source) == PN_DIST_MODE_COPY;
    hf_roles roles = HF_ROLE_RECEIVE | (copies ? HF_ROLE_PAYLOAD : 0);
    if (!hf_user_may(connection->user, roles, (hf_bytes){0}, err))
        return false;
    if (pn_terminus_is_dynamic(source)) {
        if (!hf_amqp_link_make_node(link, pn_link_source(link->engine), err))
            return false;
        conf->from = link->node;
    } else {
        conf->from = hf_amqp_terminus_destination(source);
        if (conf->from.name.size == 0)
            return hf_fail(err, HF_E_INVALID, "the source's address names no queue or topic");
        if (!hf_amqp_resolve(connection->tenant, connection->user, &conf->from, err))
            return false;
    }
    if (conf->from.kind == HF_QUEUE) {
        conf->browses = copies;
        return true;
    }
    pn_data_t *capabilities = pn_terminus_capabilities(source);
    conf->durable = pn_terminus_get_durability(source) != PN_NONDURABLE;
    conf->shared = hf_amqp_lists(capabilities, "shared");
    conf->global = conf->shared && hf_amqp_lists(capabilities, "global");
    if (conf->durable || conf->shared)
        conf->subscription = subscription_name(link);
    return hf_user_may(connection->user, HF_ROLE_RECEIVE, (hf_bytes){0}, err);
}

static bool open_source(hf_amqp_link *link, hf_consumer_conf *conf, hf_amqp_error *error)
{
    pn_terminus_t *source = pn_link_remote_source(link->engine);
    if (pn_terminus_get_type(source) == PN_UNSPECIFIED)
        return find_subscription(link, &error->err);
    if (!hf_amqp_read_filters(source, conf, error) ||
        !read_source(link, source, conf, &error->err) ||
        !(link->out.core = hf_consumer_open(link->session->core, conf, &error->err)))
        return false;
    if (conf->durable)
        keep_subscription(link, conf->global);
    return true;
}

bool hf_amqp_consumer_open(hf_amqp_link *link, hf_amqp_error *error)
{
    pn_link_t *engine = link->engine;
    hf_consumer_conf conf = {0};
    hf_amqp_deliver_to(link, &conf);
    if (!open_source(link, &conf, error))
        return false;
    link->out.browses = conf.browses;
    link->out.presettles = conf.browses || pn_link_remote_snd_settle_mode(engine) == PN_SND_SETTLED;
    pn_link_set_snd_settle_mode(engine, link->out.presettles ? PN_SND_SETTLED : PN_SND_UNSETTLED);
    pn_link_set_rcv_settle_mode(engine, pn_link_remote_rcv_settle_mode(engine));
    return true;
}
