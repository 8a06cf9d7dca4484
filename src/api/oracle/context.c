#include "api/oracle/context.h"

#include "access/secret.h"
#include "api/oracle/objects.h"
#include "api/oracle/oracle.h"
#include "api/oracle/xml.h"
#include "api/services.h"

#include <sodium.h>
#include <xxhash.h>

enum { REVIEW_INTERVAL_MS = 1000, REVIEW_SLICE = 250 };

/* A cookie ends with two marks: of its tenant, and that it is one of ours for its user. They let a
 * node that lacks the context explain a mistake, and grant nothing. */
enum {
    COOKIE_LENGTH = HF_HEX64_LENGTH + HF_ORACLE_SECRET_LENGTH,
    MARK_LENGTH = 4,
    USER_MARK_AT = COOKIE_LENGTH - MARK_LENGTH,
    TENANT_MARK_AT = USER_MARK_AT - MARK_LENGTH,
};
G_STATIC_ASSERT(HF_ORACLE_SECRET_LENGTH + 1 == HF_RANDOM_TEXT_SIZE);

/* A user's empty contexts, least recently used first, by has_returned. */
typedef struct hf_oracle_empties {
    GQueue lines[2];
    char user[];
} empties;

struct hf_oracle_contexts {
    hf_broker *broker;
    hf_access *access;
    hf_runtime *runtime;
    GTree *by_number;
    uint64_t last_number;
    hf_oracle_ledger ledger;

    GQueue empty; /* Least recently used first. */
    GHashTable *empty_by_user;

    /* Ends the contexts of users who have changed, without waiting for their next request. */
    hf_task review;
    uint64_t reviewed_version, reviewed_number;
};

static hf_oracle_contexts *contexts_of(const hf_call *call)
{
    return ((hf_services *)hf_call_services(call))->oracle;
}

static hf_oracle_context *first_after(hf_oracle_contexts *all, uint64_t number)
{
    GTreeNode *node = g_tree_upper_bound(all->by_number, &number);
    return node ? g_tree_node_value(node) : NULL;
}

/* Empty contexts. */

static void leave_empties(hf_oracle_context *context)
{
    empties *own = g_steal_pointer(&context->own);
    if (!own)
        return;
    g_queue_unlink(&own->lines[context->has_returned], &context->own_link);
    g_queue_unlink(&context->all->empty, &context->all_link);
    if (own->lines[0].length + own->lines[1].length == 0)
        g_hash_table_remove(context->all->empty_by_user, own->user);
}

static void join_empties(hf_oracle_context *context)
{
    hf_oracle_contexts *all = context->all;
    const char *user = hf_user_name(context->user);
    if (!(context->own = g_hash_table_lookup(all->empty_by_user, user))) {
        context->own = g_malloc0(sizeof(empties) + strlen(user) + 1);
        memcpy(context->own->user, user, strlen(user) + 1);
        g_hash_table_insert(all->empty_by_user, context->own->user, context->own);
    }
    GQueue *line = &context->own->lines[context->has_returned];
    g_queue_push_tail_link(line, &context->own_link);
    g_queue_push_tail_link(&all->empty, &context->all_link);
    if (line->length > HF_ORACLE_MAX_EMPTY_OF_A_SORT)
        hf_oracle_context_close(line->head->data, HF_DISMISSED);
    else if (all->empty.length > HF_ORACLE_MAX_EMPTY_CONTEXTS)
        hf_oracle_context_close(all->empty.head->data, HF_DISMISSED);
}

/* Changed users. A registry that is recovering reads as empty, and proves nothing. */

static bool has_lapsed(hf_oracle_context *context)
{
    const hf_registry *registry = hf_broker_registry(context->all->broker);
    uint64_t version = hf_registry_version(registry);
    if (version == context->registry_version || !hf_registry_check(registry, &(hf_err){0}))
        return false;
    if (!hf_access_is_current(context->all->access, context->user))
        return true;
    context->registry_version = version;
    return false;
}

static void review(hf_task *task)
{
    hf_oracle_contexts *all = HF_OWNER(task, hf_oracle_contexts, review);
    uint64_t version = hf_registry_version(hf_broker_registry(all->broker));
    bool due = all->reviewed_number > 0 || version != all->reviewed_version;
    if (all->reviewed_number == 0)
        all->reviewed_version = version;
    for (size_t i = 0; due && i < REVIEW_SLICE; i++) {
        hf_oracle_context *context = first_after(all, all->reviewed_number);
        all->reviewed_number = context ? context->number : 0;
        due = context != NULL;
        if (context && has_lapsed(context))
            hf_oracle_context_close(context, HF_DISMISSED);
    }
    if (due)
        hf_task_yield(all->runtime, task);
    else if (all->ledger.total.objects > 0)
        hf_task_after(all->runtime, task, REVIEW_INTERVAL_MS);
}

/* Lifetime. A request only notes the time; the timer finds out whether it was early. */

static void on_expiry(hf_task *task)
{
    hf_oracle_context *context = HF_OWNER(task, hf_oracle_context, expiry);
    hf_runtime *runtime = context->all->runtime;
    int64_t idle_ms = context->waiting ? 0 : (hf_monotonic_us(runtime) - context->used_us) / 1000;
    if (idle_ms >= context->mii_s * 1000)
        hf_oracle_context_close(context, HF_VANISHED);
    else
        hf_task_after(runtime, task, context->mii_s * 1000 - idle_ms);
}

void hf_oracle_context_set_mii(hf_oracle_context *context, int64_t mii_s)
{
    context->mii_s = mii_s;
    hf_task_after(context->all->runtime, &context->expiry, mii_s * 1000);
}

void hf_oracle_context_touch(hf_oracle_context *context)
{
    hf_oracle_contexts *all = context->all;
    leave_empties(context);
    context->has_returned = context->used_us != 0;
    context->used_us = hf_monotonic_us(all->runtime);
    if (context->connections.length == 0)
        join_empties(context);
    else if (!hf_task_is_scheduled(&all->review))
        hf_task_after(all->runtime, &all->review, REVIEW_INTERVAL_MS);
}

/* Ends cookie at that place with a mark of name and of all before it. */
static void mark(char *cookie, size_t at, const char *name)
{
    uint64_t sum = XXH3_64bits_withSeed(cookie, at, XXH3_64bits(name, strlen(name)));
    g_snprintf(cookie + at, MARK_LENGTH + 1, "%04x", (uint16_t)sum);
}

static bool has_mark(hf_bytes cookie, size_t at, const char *name)
{
    char expected[COOKIE_LENGTH + 1];
    memcpy(expected, cookie.data, at);
    mark(expected, at, name);
    return memcmp(expected, cookie.data, at + MARK_LENGTH) == 0;
}

void hf_oracle_context_protect(hf_oracle_context *context)
{
    hf_random_text(context->all->runtime, context->token);
}

hf_oracle_context *hf_oracle_context_open(const hf_call *call)
{
    hf_oracle_contexts *all = contexts_of(call);
    hf_oracle_context *context = g_new(hf_oracle_context, 1);
    *context = (hf_oracle_context){
        .all = all,
        .number = ++all->last_number,
        .tenant = hf_tenant_ref(hf_call_tenant(call)),
        .user = hf_user_ref(hf_call_user(call)),
        .registry_version = hf_registry_version(hf_broker_registry(all->broker)),
        .account = {.ledger = &all->ledger,
                    .tenant = hf_tenant_name(hf_call_tenant(call)),
                    .user = hf_user_name(hf_call_user(call))},
        .expiry.run = on_expiry,
        .own_link.data = context,
        .all_link.data = context,
    };
    hf_format_hex64(context->number, context->cookie);
    hf_random_text(all->runtime, context->cookie + HF_HEX64_LENGTH);
    mark(context->cookie, TENANT_MARK_AT, context->account.tenant);
    mark(context->cookie, USER_MARK_AT, context->account.user);
    g_tree_insert(all->by_number, &context->number, context);
    hf_oracle_context_set_mii(context, HF_ORACLE_DEFAULT_MII_S);
    hf_oracle_context_touch(context);
    return context;
}

void hf_oracle_context_close(hf_oracle_context *context, hf_departure departure)
{
    while (context->connections.head)
        hf_oracle_close(context->connections.head->data, departure);
    leave_empties(context);
    hf_task_cancel(&context->expiry);
    g_tree_remove(context->all->by_number, &context->number);
    g_clear_pointer(&context->objects, g_hash_table_unref);
    g_clear_pointer(&context->receives, g_hash_table_unref);
    hf_tenant_unref(context->tenant);
    hf_user_unref(context->user);
    g_free(context);
}

/* Finding. */

hf_oracle_context *hf_oracle_context_by_id(const hf_call *call, hf_bytes id)
{
    uint64_t number = 0;
    if (id.size != HF_HEX64_LENGTH || !hf_parse_hex64(id.data, &number))
        return NULL;
    return g_tree_lookup(contexts_of(call)->by_number, &number);
}

hf_oracle_context *hf_oracle_callers_context(const hf_call *call)
{
    hf_bytes cookie = hf_call_cookie(call, "JSESSIONID");
    if (cookie.size != COOKIE_LENGTH)
        return NULL;
    hf_oracle_context *context =
        hf_oracle_context_by_id(call, (hf_bytes){cookie.data, HF_HEX64_LENGTH});
    bool is_theirs = context &&
                     crypto_verify_32((const uint8_t *)cookie.data + HF_HEX64_LENGTH,
                                      (const uint8_t *)context->cookie + HF_HEX64_LENGTH) == 0 &&
                     g_str_equal(hf_user_name(context->user), hf_user_name(hf_call_user(call)));
    return is_theirs && !has_lapsed(context) ? context : NULL;
}

bool hf_oracle_cookie_is_from_elsewhere(const hf_call *call)
{
    hf_bytes cookie = hf_call_cookie(call, "JSESSIONID");
    return ((hf_services *)hf_call_services(call))->cluster && cookie.size == COOKIE_LENGTH &&
           has_mark(cookie, USER_MARK_AT, hf_user_name(hf_call_user(call))) &&
           !has_mark(cookie, TENANT_MARK_AT, hf_tenant_name(hf_call_tenant(call)));
}

hf_oracle_context *hf_oracle_next_context(const hf_call *call, uint64_t after)
{
    return first_after(contexts_of(call), after);
}

/* All of them. */

hf_oracle_contexts *hf_oracle_contexts_new(hf_broker *broker, hf_access *access)
{
    hf_xml_start();
    hf_runtime *runtime = hf_broker_runtime(broker);
    hf_oracle_contexts *all = g_new(hf_oracle_contexts, 1);
    *all = (hf_oracle_contexts){
        .broker = broker,
        .access = access,
        .runtime = runtime,
        .by_number = hf_id_tree_new(),
        .last_number = (uint64_t)hf_now_ms(runtime) << 20, /* Above those before a restart. */
        .empty_by_user = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .review.run = review,
    };
    hf_oracle_ledger_init(&all->ledger);
    return all;
}

void hf_oracle_contexts_free(hf_oracle_contexts *all)
{
    for (hf_oracle_context *context; (context = first_after(all, 0));)
        hf_oracle_context_close(context, HF_DISMISSED);
    hf_task_cancel(&all->review);
    g_tree_unref(all->by_number);
    g_hash_table_unref(all->empty_by_user);
    hf_oracle_ledger_clear(&all->ledger);
    g_free(all);
}
