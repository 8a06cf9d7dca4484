/* "revoked/STAMP/SERIAL" lists one token. When a user's list is full, its oldest entry becomes the
 * floor, "revoked/STAMP", which stands for every token up to that serial: a log-out never fails for
 * want of room, and costs no other user anything. Both kinds of entry say when they expire. */
#include "access/revoked.h"

#include "access/access.h"

#define PREFIX "revoked/"

enum { SWEEP_INTERVAL_MS = 60000, KEYS_PER_TURN = 256 };

struct hf_revoked {
    hf_runtime *runtime;
    hf_registry *registry;
    hf_task sweep;
    char *swept; /* The last key that the sweep under way has seen. */
};

/* 0 for a missing entry. */
static int64_t expiry_of(const hf_revoked *revoked, const char *key)
{
    json_object *entry = hf_registry_get(revoked->registry, key);
    return json_object_get_int64(json_object_object_get(entry, "expiresAt"));
}

static void sweep(hf_task *task)
{
    hf_revoked *revoked = HF_OWNER(task, hf_revoked, sweep);
    int64_t now_ms = hf_now_ms(revoked->runtime);
    for (int i = 0; i < KEYS_PER_TURN; i++) {
        g_autofree char *key =
            g_strdup(hf_registry_next(revoked->registry, PREFIX, revoked->swept));
        hf_err err = {0}; /* What cannot be removed now is left for a later sweep. */
        if (key && expiry_of(revoked, key) <= now_ms &&
            !hf_registry_put(revoked->registry, key, NULL, &err) && err.code == HF_E_AGAIN) {
            hf_registry_retry_later(revoked->registry, task);
            return;
        }
        g_free(revoked->swept);
        revoked->swept = g_steal_pointer(&key);
        if (!revoked->swept || err.code != HF_OK) {
            hf_task_after(revoked->runtime, task, SWEEP_INTERVAL_MS);
            return;
        }
    }
    hf_task_yield(revoked->runtime, task);
}

hf_revoked *hf_revoked_new(hf_runtime *runtime, hf_registry *registry)
{
    hf_revoked *revoked = g_new(hf_revoked, 1);
    *revoked = (hf_revoked){.runtime = runtime, .registry = registry, .sweep.run = sweep};
    hf_task_after(runtime, &revoked->sweep, SWEEP_INTERVAL_MS);
    return revoked;
}

void hf_revoked_free(hf_revoked *revoked)
{
    hf_task_cancel(&revoked->sweep);
    g_free(revoked->swept);
    g_free(revoked);
}

bool hf_revoked_contains(const hf_revoked *revoked, const hf_token_id *token)
{
    g_autofree char *floor_key = g_strconcat(PREFIX, token->stamp, NULL);
    g_autofree char *key = g_strconcat(floor_key, "/", token->serial, NULL);
    json_object *floor = hf_registry_get(revoked->registry, floor_key);
    const char *through = json_object_get_string(json_object_object_get(floor, "through"));
    return (through && strcmp(token->serial, through) <= 0) ||
           hf_registry_get(revoked->registry, key);
}

/* through is NULL except for a floor. */
static bool put_entry(hf_revoked *revoked, const char *key, int64_t expires_ms, const char *through,
                      hf_err *err)
{
    g_autoptr(json_object) entry = json_object_new_object();
    hf_json_add(entry, "expiresAt", json_object_new_int64(expires_ms));
    if (through)
        hf_json_add(entry, "through", json_object_new_string(through));
    return hf_registry_put(revoked->registry, key, entry, err);
}

static bool is_full(const hf_revoked *revoked, const char *list)
{
    size_t count = 0;
    for (const char *key = NULL; (key = hf_registry_next(revoked->registry, list, key));)
        count++;
    return count >= HF_MAX_REVOKED_TOKENS;
}

/* The floor only rises: a token at or below it is revoked already, and so is never added. */
bool hf_revoked_add(hf_revoked *revoked, const hf_token_id *token, hf_err *err)
{
    g_autofree char *floor_key = g_strconcat(PREFIX, token->stamp, NULL);
    g_autofree char *list = g_strconcat(floor_key, "/", NULL);
    g_autofree char *key = g_strconcat(list, token->serial, NULL);
    if (!is_full(revoked, list))
        return put_entry(revoked, key, token->expires_ms, NULL, err);

    g_autofree char *oldest = g_strdup(hf_registry_next(revoked->registry, list, NULL));
    int64_t floor_ms = expiry_of(revoked, floor_key);
    if (strcmp(key, oldest) < 0)
        return put_entry(revoked, floor_key, MAX(floor_ms, token->expires_ms), token->serial, err);
    int64_t oldest_ms = expiry_of(revoked, oldest);
    return put_entry(revoked, floor_key, MAX(floor_ms, oldest_ms), oldest + strlen(list), err) &&
           hf_registry_put(revoked->registry, oldest, NULL, err) &&
           put_entry(revoked, key, token->expires_ms, NULL, err);
}
