/* Checking passwords. A login is answered from the cache of verdicts, or joins a check of the same
 * credentials that is under way, or starts one. A verdict is about a password and one stored hash,
 * so it cannot outlive that hash; the user that it admits is always read afresh. */
#include "access/internal.h"
#include "access/recent.h"
#include "access/throttle.h"
#include "base/log.h"

#include <netinet/in.h>

enum { MAX_RIGHT = 2 * HF_MAX_USERS, MAX_WRONG = 16384, ANSWERS_PER_TURN = 128 };

/* A keyed hash of a name, a password and the stored hash that it is held against. */
typedef struct {
    uint8_t bytes[crypto_generichash_BYTES];
} fingerprint;

struct hf_logins {
    hf_access *access;
    uint8_t key[crypto_generichash_KEYBYTES];
    hf_password_hash decoy;   /* Stands in for the hash of an unknown user, and matches nothing. */
    hf_recent *right, *wrong; /* Apart, so that guesses cannot push out logins. */
    GTree *checks;            /* By fingerprint. */
    hf_throttle *throttle;
};

/* One hash, and the logins that wait for it. */
typedef struct {
    hf_logins *logins;
    fingerprint id;
    GString *name;
    hf_password_hash expected;
    hf_hash_job job; /* Its password is owned. */
    hf_charge charge;
    hf_task task;
    GQueue waiters;
} check;

typedef struct {
    hf_pending pending;
    hf_access_op *op;
    check *check;
    char peer[INET6_ADDRSTRLEN];
    GList link;
} waiter;

static int compare_fingerprints(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return memcmp(a, b, sizeof(fingerprint));
}

static void check_free(void *item)
{
    check *self = item;
    HF_ASSERT(g_queue_is_empty(&self->waiters));
    hf_task_cancel(&self->task);
    hf_password_wipe(&self->job.password);
    g_string_free(self->name, true);
    g_free(self);
}

hf_logins *hf_logins_new(hf_access *access)
{
    hf_logins *logins = g_new0(hf_logins, 1);
    logins->access = access;
    hf_random(access->runtime, logins->key, sizeof logins->key);
    logins->decoy = hf_password_hash_new(access->runtime);
    logins->right = hf_recent_new(access->runtime, MAX_RIGHT);
    logins->wrong = hf_recent_new(access->runtime, MAX_WRONG);
    logins->checks = g_tree_new_full(compare_fingerprints, NULL, NULL, check_free);
    logins->throttle = hf_throttle_new(access->runtime);
    return logins;
}

void hf_logins_free(hf_logins *logins)
{
    hf_throttle_free(logins->throttle);
    g_tree_unref(logins->checks);
    hf_recent_free(logins->wrong);
    hf_recent_free(logins->right);
    sodium_memzero(logins, sizeof *logins);
    g_free(logins);
}

static fingerprint fingerprint_of(const hf_logins *logins, hf_bytes name, hf_bytes password,
                                  const hf_password_hash *expected)
{
    const hf_bytes parts[] = {HF_KEY(expected), HF_KEY(&name.size), name, password};
    fingerprint id;
    crypto_generichash_state state;
    crypto_generichash_init(&state, logins->key, sizeof logins->key, sizeof id);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        crypto_generichash_update(&state, (const uint8_t *)parts[i].data, parts[i].size);
    crypto_generichash_final(&state, id.bytes, sizeof id);
    sodium_memzero(&state, sizeof state);
    return id;
}

static hf_password_hash expected_of(const hf_logins *logins, const hf_user *user)
{
    return user ? hf_user_password(user) : logins->decoy;
}

void hf_logins_remember(hf_logins *logins, const hf_user *user, hf_bytes password)
{
    hf_password_hash expected = hf_user_password(user);
    fingerprint id = fingerprint_of(logins, hf_text(hf_user_name(user)), password, &expected);
    hf_recent_set(logins->right, HF_KEY(&id), true);
}

/* Answers. */

static void let_in(hf_logins *logins, const hf_claimant *claimant, hf_user *user, hf_access_op *op)
{
    hf_throttle_befriend(logins->throttle, claimant);
    hf_access_finish(op, user, NULL);
}

static void turn_away(hf_access_op *op)
{
    static const hf_err wrong = {HF_E_BAD_CREDENTIALS, "the user name or the password is wrong"};
    hf_access_finish(op, NULL, &wrong);
}

static void put_off(hf_logins *logins, const hf_claimant *claimant, const char *peer,
                    const hf_user *user, int wait_s, hf_access_op *op)
{
    /* An unknown name stays out of the log: it may be a password typed in the wrong place. */
    if (hf_throttle_should_log(logins->throttle, claimant))
        hf_log(HF_LOG_WARNING, "too many wrong passwords: throttling logins from %s as %s", peer,
               user ? hf_user_name(user) : "an unknown user");
    hf_err err;
    hf_err_set(&err, HF_E_THROTTLED, "too many wrong passwords were tried; wait %d s and try again",
               wait_s);
    op->retry_after_s = wait_s;
    hf_access_finish(op, NULL, &err);
}

/* Checks. */

static bool is_right(const check *self)
{
    return hf_password_hash_equal(&self->job.hash, &self->expected);
}

static void answer(const check *self, const char *peer, hf_access_op *op)
{
    hf_access *access = self->logins->access;
    hf_bytes name = hf_bytes_of(self->name);
    g_autoptr(hf_user) user = hf_directory_find(access, name);
    hf_password_hash expected = expected_of(self->logins, user);
    hf_err err = self->job.failure;
    if (err.code != HF_OK || !hf_registry_check(access->registry, &err)) {
        hf_access_finish(op, NULL, &err);
    } else if (!hf_password_hash_equal(&expected, &self->expected)) {
        /* The password was set meanwhile, so the verdict is about a hash that is gone. */
        hf_access_login(access, name, self->job.password, peer, op);
    } else if (is_right(self)) {
        hf_claimant claimant = hf_claimant_of(name, peer);
        let_in(self->logins, &claimant, user, op);
    } else {
        turn_away(op);
    }
}

/* Each answer runs a whole request, so a crowd is answered in slices. */
static void answer_some(hf_task *task)
{
    check *self = HF_OWNER(task, check, task);
    for (int i = 0; i < ANSWERS_PER_TURN && self->waiters.head; i++) {
        g_autofree waiter *next = g_queue_pop_head_link(&self->waiters)->data;
        next->op->pending = NULL;
        answer(self, next->peer, next->op);
    }
    if (self->waiters.head)
        hf_task_yield(self->logins->access->runtime, task);
    else
        g_tree_remove(self->logins->checks, &self->id);
}

static void record_verdict(hf_task *task)
{
    check *self = HF_OWNER(task, check, task);
    hf_logins *logins = self->logins;
    if (self->job.failure.code == HF_OK) {
        hf_recent_set(is_right(self) ? logins->right : logins->wrong, HF_KEY(&self->id), true);
        if (is_right(self))
            hf_throttle_refund(logins->throttle, &self->charge);
    }
    task->run = answer_some;
    answer_some(task);
}

/* The charge stays: a guesser who hangs up has still learnt that the cache did not answer. */
static void stop_waiting(hf_pending *pending)
{
    g_autofree waiter *self = HF_OWNER(pending, waiter, pending);
    check *awaited = self->check;
    g_queue_unlink(&awaited->waiters, &self->link);
    if (!awaited->waiters.head && hf_hash_job_withdraw(&awaited->job))
        g_tree_remove(awaited->logins->checks, &awaited->id);
}

static void wait_for(check *awaited, const char *peer, hf_access_op *op)
{
    waiter *self = g_new(waiter, 1);
    *self = (waiter){.pending.cancel = stop_waiting, .op = op, .check = awaited, .link.data = self};
    g_strlcpy(self->peer, peer, sizeof self->peer);
    g_queue_push_tail_link(&awaited->waiters, &self->link);
    op->pending = &self->pending;
}

static check *start_check(hf_logins *logins, const fingerprint *id, hf_bytes name,
                          hf_bytes password, const hf_password_hash *expected,
                          const hf_charge *charge)
{
    check *self = g_new(check, 1);
    *self = (check){.logins = logins,
                    .id = *id,
                    .name = g_string_new_len(name.data, (gssize)name.size),
                    .expected = *expected,
                    .job = {.done = &self->task,
                            .password = hf_password_copy(password),
                            .hash = *expected,
                            .rank = charge->rank},
                    .charge = *charge,
                    .task.run = record_verdict};
    memset(self->job.hash.digest, 0, sizeof self->job.hash.digest);
    g_tree_insert(logins->checks, &self->id, self);
    hf_hasher_submit(&logins->access->hasher, &self->job);
    return self;
}

void hf_access_login(hf_access *access, hf_bytes name, hf_bytes password, const char *peer,
                     hf_access_op *op)
{
    hf_err err;
    if (!hf_registry_check(access->registry, &err)) {
        hf_access_finish(op, NULL, &err);
        return;
    }
    if (!hf_user_check_name(name, &err) || !hf_password_check(password, &err)) {
        turn_away(op); /* Nobody has such credentials, and that is no secret. */
        return;
    }

    hf_logins *logins = access->logins;
    g_autoptr(hf_user) user = hf_directory_find(access, name);
    hf_password_hash expected = expected_of(logins, user);
    fingerprint id = fingerprint_of(logins, name, password, &expected);
    hf_claimant claimant = hf_claimant_of(name, peer);
    hf_charge charge;
    check *under_way = NULL;

    /* A random password cannot be guessed at any speed, so the cache may always answer for one. */
    int wait_s = hf_throttle_admit(logins->throttle, &claimant);
    bool may_ask_cache = wait_s == 0 || hf_password_is_random(password);
    if (may_ask_cache && hf_recent_get(logins->right, HF_KEY(&id)))
        let_in(logins, &claimant, user, op);
    else if (may_ask_cache && hf_recent_get(logins->wrong, HF_KEY(&id)))
        turn_away(op);
    else if (may_ask_cache && (under_way = g_tree_lookup(logins->checks, &id)))
        wait_for(under_way, peer, op);
    else if (wait_s > 0 ||
             (wait_s = hf_throttle_charge(logins->throttle, &claimant, HF_KEY(&id), &charge)) > 0)
        put_off(logins, &claimant, peer, user, wait_s, op);
    else
        wait_for(start_check(logins, &id, name, password, &expected, &charge), peer, op);
}
