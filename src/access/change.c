/* Putting a user: check the request, hash its password if it has one, check again, since anything
 * may have changed meanwhile, and store. A change that is cancelled before that has no effect. */
#include "access/internal.h"

typedef struct {
    hf_pending pending;
    hf_access *access;
    hf_access_op *op; /* NULL once cancelled. */
    hf_user *actor;
    char *tenant;
    GString *name;
    hf_grant grant;
    hf_hash_job job; /* Its password is owned, and absent if the user keeps theirs. */
    hf_task store;
    GList link;
} change;

static void change_free(change *self)
{
    g_queue_unlink(&self->access->changes, &self->link);
    hf_task_cancel(&self->store);
    hf_user_unref(self->actor);
    g_free(self->tenant);
    g_string_free(self->name, true);
    hf_grant_clear(&self->grant);
    hf_password_wipe(&self->job.password);
    g_free(self);
}

void hf_changes_free(hf_access *access)
{
    for (change *self; (self = g_queue_peek_head(&access->changes));)
        change_free(self);
}

static void cancel(hf_pending *pending)
{
    change *self = HF_OWNER(pending, change, pending);
    self->op = NULL;
    if (self->access->hasher.running == &self->job)
        return; /* A thread is using it; store will free it. */
    hf_hash_job_withdraw(&self->job);
    change_free(self);
}

static void end(change *self, hf_user *user, const hf_err *failure)
{
    hf_access_op *op = self->op;
    change_free(self);
    if (op)
        hf_access_finish(op, user, failure);
}

static bool is_allowed(const change *self, hf_err *err)
{
    return hf_directory_check_put(self->access, self->actor, self->tenant, hf_bytes_of(self->name),
                                  &self->grant, self->job.password.data != NULL, err);
}

static void store(hf_task *task)
{
    change *self = HF_OWNER(task, change, store);
    hf_bytes password = self->job.password;
    hf_err err = self->job.failure;
    g_autoptr(hf_user) user = NULL;
    if (self->op && err.code == HF_OK && is_allowed(self, &err))
        user = hf_directory_put(self->access, self->op->by, self->tenant, hf_bytes_of(self->name),
                                &self->grant, password.data ? &self->job.hash : NULL,
                                &self->op->created, &err);
    if (!user && err.code == HF_E_AGAIN) {
        hf_registry_retry_later(self->access->registry, task);
        return;
    }
    if (user && password.data)
        hf_logins_remember(self->access->logins, user, password);
    end(self, user, &err);
}

static bool parse(change *self, json_object *fields, hf_err *err)
{
    static const char *const names[] = {"password", "roles", "destinations", NULL};
    hf_bytes password = {0};
    if (!hf_json_allow_only(fields, names, err) ||
        !hf_json_get_string(fields, "password", &password, err) ||
        (password.data && !hf_password_check(password, err)))
        return false;
    self->job.password = hf_password_copy(password);
    return hf_grant_parse(fields, &self->grant, err);
}

void hf_access_put_user(hf_access *access, hf_user *actor, const char *tenant, hf_bytes name,
                        json_object *fields, hf_access_op *op)
{
    change *self = g_new(change, 1);
    *self = (change){.pending.cancel = cancel,
                     .access = access,
                     .op = op,
                     .actor = hf_user_ref(actor),
                     .tenant = g_strdup(tenant),
                     .name = g_string_new_len(name.data, (gssize)name.size),
                     .job = {.done = &self->store, .rank = access->changes.length},
                     .store.run = store,
                     .link.data = self};
    g_queue_push_tail_link(&access->changes, &self->link);
    op->pending = &self->pending;
    op->created = false;

    hf_err err;
    if ((fields && !parse(self, fields, &err)) || !is_allowed(self, &err)) {
        end(self, NULL, &err);
    } else if (self->job.password.data) {
        self->job.hash = hf_password_hash_new(access->runtime);
        hf_hasher_submit(&access->hasher, &self->job);
    } else {
        store(&self->store);
    }
}
