#include "api/amqp/terminus.h"

#include "api/amqp/connection.h"

/* A filter is known by its descriptor, in either form. */
typedef struct {
    const char *key; /* The one that Qpid JMS gives it. */
    uint64_t code;
    const char *symbol;
} filter;

static const filter selector = {"jms-selector", UINT64_C(0x0000468C00000004),
                                "apache.org:selector-filter:string"};
static const filter no_local = {"no-local", UINT64_C(0x0000468C00000003),
                                "apache.org:no-local-filter:list"};

static bool is_symbol(pn_data_t *data, const char *symbol)
{
    return pn_data_type(data) == PN_SYMBOL &&
           hf_bytes_equal(hf_amqp_bytes(pn_data_get_symbol(data)), hf_text(symbol));
}

bool hf_amqp_lists(pn_data_t *capabilities, const char *symbol)
{
    bool found = false;
    pn_data_rewind(capabilities);
    while (!found && pn_data_next(capabilities)) {
        if (pn_data_type(capabilities) == PN_ARRAY || pn_data_type(capabilities) == PN_LIST)
            pn_data_enter(capabilities);
        else
            found = is_symbol(capabilities, symbol);
    }
    pn_data_rewind(capabilities);
    return found;
}

void hf_amqp_put_symbols(pn_data_t *capabilities, const char *const *symbols)
{
    pn_data_clear(capabilities);
    pn_data_put_array(capabilities, false, PN_SYMBOL);
    pn_data_enter(capabilities);
    for (; *symbols; symbols++)
        pn_data_put_symbol(capabilities, pn_bytes(strlen(*symbols), *symbols));
    pn_data_exit(capabilities);
}

hf_destination hf_amqp_terminus_destination(pn_terminus_t *terminus)
{
    pn_data_t *capabilities = pn_terminus_capabilities(terminus);
    hf_kind kind = HF_KIND_COUNT;
    if (hf_amqp_lists(capabilities, "queue") || hf_amqp_lists(capabilities, "temporary-queue"))
        kind = HF_QUEUE;
    else if (hf_amqp_lists(capabilities, "topic") || hf_amqp_lists(capabilities, "temporary-topic"))
        kind = HF_TOPIC;
    return hf_amqp_destination(hf_text(pn_terminus_get_address(terminus)), kind);
}

bool hf_amqp_resolve(hf_tenant *tenant, const hf_user *user, hf_destination *destination,
                     hf_err *err)
{
    hf_bytes name = destination->name;
    if (destination->kind != HF_KIND_COUNT)
        return true;
    if (!hf_is_temporary(name) && !hf_user_may(user, 0, name, err))
        return false;
    destination->kind = hf_tenant_find(tenant, HF_QUEUE, name, err) ? HF_QUEUE : HF_TOPIC;
    if (destination->kind == HF_QUEUE || hf_topic_check_known(tenant, name, err))
        return true;
    return hf_tenant_check(tenant, err) &&
           hf_fail(err, HF_E_NO_QUEUE,
                   "there is no queue '%.*s', and no topic of that name is known; create the "
                   "queue, or put /topics/ before a topic's name",
                   HF_SHOW(name));
}

static bool describes(pn_data_t *data, const filter *kind)
{
    return is_symbol(data, kind->symbol) ||
           (pn_data_type(data) == PN_ULONG && pn_data_get_ulong(data) == kind->code);
}

/* data is at a filter's value, and stays there. */
static bool read_filter(pn_data_t *data, hf_consumer_conf *conf)
{
    if (!pn_data_is_described(data))
        return pn_data_is_null(data);
    pn_data_enter(data);
    pn_data_next(data);
    bool known = describes(data, &no_local);
    if (known) {
        conf->no_local = true;
    } else if (describes(data, &selector) && !conf->selector.data && pn_data_next(data)) {
        known = pn_data_type(data) == PN_STRING;
        conf->selector = hf_amqp_bytes(pn_data_get_string(data));
    }
    pn_data_exit(data);
    return known;
}

/* A filter that went unheeded would let a consumer take messages that are meant for others. */
bool hf_amqp_read_filters(pn_terminus_t *source, hf_consumer_conf *conf, hf_amqp_error *error)
{
    pn_data_t *filters = pn_terminus_filter(source);
    pn_data_rewind(filters);
    if (!pn_data_next(filters) || pn_data_is_null(filters))
        return true;
    if (pn_data_type(filters) != PN_MAP)
        return hf_fail(&error->err, HF_E_INVALID, "a source's filters must be a map");
    pn_data_enter(filters);
    while (pn_data_next(filters)) {
        hf_bytes key = hf_amqp_bytes(pn_data_get_bytes(filters));
        if (!pn_data_next(filters) || !read_filter(filters, conf))
            return hf_amqp_refuse(error, HF_AMQP_NOT_IMPLEMENTED,
                                  "the filter '%.*s' is not supported; a source can have one %s, "
                                  "and one %s",
                                  HF_SHOW(key), selector.symbol, no_local.symbol);
    }
    return true;
}

static void put_filter(pn_data_t *filters, const filter *kind, hf_bytes value)
{
    pn_data_put_symbol(filters, pn_bytes(strlen(kind->key), kind->key));
    pn_data_put_described(filters);
    pn_data_enter(filters);
    pn_data_put_ulong(filters, kind->code);
    pn_data_put_string(filters, pn_bytes(value.size, value.data));
    pn_data_exit(filters);
}

void hf_amqp_describe_subscription(pn_terminus_t *source, const hf_subscription_conf *conf,
                                   bool global)
{
    g_autofree char *address = g_strndup(conf->pattern.data, conf->pattern.size);
    pn_terminus_set_type(source, PN_SOURCE);
    pn_terminus_set_address(source, address);
    pn_terminus_set_durability(source, PN_DELIVERIES);
    pn_terminus_set_expiry_policy(source, PN_EXPIRE_NEVER);
    pn_terminus_set_distribution_mode(source, PN_DIST_MODE_COPY);
    hf_amqp_put_symbols(pn_terminus_capabilities(source),
                        (const char *const[]){"topic", global ? "shared" : NULL, "global", NULL});

    pn_data_t *filters = pn_terminus_filter(source);
    pn_data_clear(filters);
    pn_data_put_map(filters);
    pn_data_enter(filters);
    if (conf->selector.size > 0)
        put_filter(filters, &selector, conf->selector);
    if (conf->no_local)
        put_filter(filters, &no_local, HF_LITERAL("true"));
    pn_data_exit(filters);
}
