#include "base/codec.h"
#include "base/text.h"
#include "core/registry_owner.h"

enum { RECORD_OVERHEAD_BYTES = 2 * HF_VARINT_MAX_BYTES, RELOCATIONS_PER_SLICE = 256 };

/* A record is a key and its JSON text, which is empty for a removal. */
typedef struct {
    json_object *value;
    uint64_t position;
    size_t bytes;
} item;

struct hf_registry {
    hf_journal_owner owner;
    hf_journal *journal;
    GTree *items; /* Key to item. */
    bool serving;
    uint64_t version;
    GString *relocated_key;
    void (*loaded)(void *context);
    void *context;
};

static void free_item(void *data)
{
    json_object_put(((item *)data)->value);
    g_free(data);
}

static bool apply(hf_registry *registry, hf_bytes key_bytes, hf_bytes text, hf_err *err)
{
    g_autofree char *key = g_strndup(key_bytes.data, key_bytes.size);
    item now = {.position = hf_journal_position(registry->journal),
                .bytes = RECORD_OVERHEAD_BYTES + key_bytes.size + text.size};
    if (text.size > 0 && !(now.value = hf_json_parse_object(text, err)))
        return hf_fail(err, HF_E_DAMAGED, "the entry '%s' cannot be read: %s", key, err->message);

    item *old = g_tree_lookup(registry->items, key);
    if (old)
        hf_journal_release(registry->journal, old->position, old->bytes);
    if (!now.value) {
        g_tree_remove(registry->items, key);
        return true;
    }
    hf_journal_retain(registry->journal, now.position, now.bytes);
    if (old && json_object_equal(old->value, now.value)) { /* Borrowers keep their value. */
        json_object_put(now.value);
        *old = (item){old->value, now.position, now.bytes};
    } else {
        g_tree_insert(registry->items, g_steal_pointer(&key), g_memdup2(&now, sizeof now));
    }
    return true;
}

static bool append(hf_registry *registry, hf_claim claim, const char *key, json_object *value,
                   hf_err *err)
{
    hf_bytes text = value ? hf_json_text(value) : (hf_bytes){0};
    if (!hf_journal_reserve(registry->journal, claim,
                            RECORD_OVERHEAD_BYTES + strlen(key) + text.size, err))
        return false;
    GString *records = hf_journal_records(registry->journal);
    size_t start = records->len;
    hf_put_bytes(records, hf_text(key));
    hf_put_bytes(records, text);
    if (registry->owner.replay(&registry->owner, hf_after(hf_bytes_of(records), start), err))
        return true;
    g_string_truncate(records, start);
    return false;
}

static void forget(hf_journal_owner *owner)
{
    g_tree_remove_all(HF_OWNER(owner, hf_registry, owner)->items);
}

static bool replay(hf_journal_owner *owner, hf_bytes records, hf_err *err)
{
    for (hf_reader in = {.rest = records}; in.rest.size > 0;) {
        hf_bytes key = hf_get_bytes(&in);
        hf_bytes text = hf_get_bytes(&in);
        if (in.failed)
            return hf_fail(err, HF_E_DAMAGED, "a record is cut short");
        if (!apply(HF_OWNER(owner, hf_registry, owner), key, text, err))
            return false;
    }
    return true;
}

static void resume(hf_journal_owner *owner)
{
    hf_registry *registry = HF_OWNER(owner, hf_registry, owner);
    registry->serving = true;
    registry->version++;

    registry->loaded(registry->context);
}

static void suspend(hf_journal_owner *owner, G_GNUC_UNUSED const hf_err *reason)
{
    hf_registry *registry = HF_OWNER(owner, hf_registry, owner);
    registry->serving = false;
    registry->version++;
}

static bool relocate(hf_journal_owner *owner, uint64_t horizon, bool first, hf_err *err)
{
    hf_registry *registry = HF_OWNER(owner, hf_registry, owner);
    if (first)
        g_string_truncate(registry->relocated_key, 0);
    for (int i = 0; i < RELOCATIONS_PER_SLICE; i++) {
        const char *key = hf_registry_next(registry, "", registry->relocated_key->str);
        if (!key)
            break;
        const item *found = g_tree_lookup(registry->items, key);
        if (found->position < horizon &&
            !append(registry, HF_CLAIM_COMPACT, key, found->value, err))
            return false;
        g_string_assign(registry->relocated_key, key);
    }
    return true;
}

hf_registry *hf_registry_new(hf_journal_conf conf, void (*loaded)(void *context), void *context)
{
    hf_registry *registry = g_new0(hf_registry, 1);
    registry->owner = (hf_journal_owner){.forget = forget,
                                         .replay = replay,
                                         .resume = resume,
                                         .suspend = suspend,
                                         .relocate = relocate};
    registry->items = hf_name_tree_new(g_free, free_item);
    registry->relocated_key = g_string_new(NULL);
    registry->loaded = loaded;
    registry->context = context;
    conf.owner = &registry->owner;
    registry->journal = hf_journal_new(&conf);
    return registry;
}

void hf_registry_free(hf_registry *registry)
{
    hf_journal_free(registry->journal);
    g_tree_unref(registry->items);
    g_string_free(registry->relocated_key, true);
    g_free(registry);
}

hf_journal *hf_registry_journal(const hf_registry *registry)
{
    return registry->journal;
}

bool hf_registry_check(const hf_registry *registry, hf_err *err)
{
    return hf_journal_check(registry->journal, err);
}

json_object *hf_registry_get(const hf_registry *registry, const char *key)
{
    const item *found = registry->serving ? g_tree_lookup(registry->items, key) : NULL;
    return found ? found->value : NULL;
}

const char *hf_registry_next(const hf_registry *registry, const char *prefix, const char *after)
{
    if (!registry->serving)
        return NULL;
    GTreeNode *node = after && strcmp(after, prefix) >= 0
                          ? g_tree_upper_bound(registry->items, after)
                          : g_tree_lower_bound(registry->items, prefix);
    return node && g_str_has_prefix(g_tree_node_key(node), prefix) ? g_tree_node_key(node) : NULL;
}

uint64_t hf_registry_version(const hf_registry *registry)
{
    return registry->version;
}

bool hf_registry_put(hf_registry *registry, const char *key, json_object *value, hf_err *err)
{
    /* Locking someone out must work on a full disk. */
    if (!append(registry, HF_CLAIM_DRAIN, key, value, err))
        return false;
    registry->version++;
    return true;
}

void hf_registry_await(hf_registry *registry, hf_waiter *waiter)
{
    hf_journal_await(registry->journal, waiter);
}

void hf_registry_retry_later(hf_registry *registry, hf_task *task)
{
    hf_journal_retry_later(registry->journal, task);
}
