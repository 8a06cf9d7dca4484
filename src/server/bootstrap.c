#include "server/bootstrap.h"

#include "base/log.h"
#include "server/files.h"

#include <errno.h>
#include <sodium.h>
#include <unistd.h>

#define PASSWORD_VARIABLE "HOLDFAST_ADMIN_PASSWORD"

typedef struct {
    hf_loop *loop;
    hf_broker *broker;
    hf_access *access;
    const char *tenant;
    const char *password;

    hf_task retry;
    hf_waiter synced;
    bool woken;
    hf_err failure;
} bootstrap;

static void on_retry(hf_task *task)
{
    bootstrap *boot = HF_OWNER(task, bootstrap, retry);
    hf_loop_signal(boot->loop, &boot->woken);
}

static void on_synced(hf_waiter *waiter, const hf_err *failure)
{
    bootstrap *boot = HF_OWNER(waiter, bootstrap, synced);
    if (failure)
        boot->failure = *failure;
    hf_loop_signal(boot->loop, &boot->woken);
}

/* Makes a change to the registry and waits until it is durable. */
static bool commit(bootstrap *boot, bool (*change)(bootstrap *boot, hf_err *err), hf_err *err)
{
    hf_registry *registry = hf_broker_registry(boot->broker);
    while (!change(boot, err)) {
        if (err->code != HF_E_AGAIN)
            return false;
        boot->woken = false;
        hf_registry_retry_later(registry, &boot->retry);
        hf_loop_run_until(boot->loop, &boot->woken);
    }
    boot->woken = false;
    hf_registry_await(registry, &boot->synced);
    hf_loop_run_until(boot->loop, &boot->woken);
    return boot->failure.code == HF_OK ||
           hf_fail(err, boot->failure.code, "%s", boot->failure.message);
}

static bool add_tenant(bootstrap *boot, hf_err *err)
{
    bool created = false;
    return hf_broker_add_tenant(boot->broker, hf_text(boot->tenant), &created, err);
}

static bool add_admin(bootstrap *boot, hf_err *err)
{
    return hf_access_bootstrap(boot->access, boot->tenant, hf_text(boot->password), err);
}

static void free_secret(char *secret)
{
    sodium_memzero(secret, strlen(secret));
    g_free(secret);
}

static bool save_password(const char *password, const char *path, hf_err *err)
{
    char *line = g_strconcat(password, "\n", NULL);
    g_autoptr(GError) error = NULL;
    bool saved = g_file_set_contents_full(
        path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, &error);
    free_secret(line);
    return saved || hf_fail(err, HF_E_IO, "%s", error->message);
}

/* The file is durable before the user is, so no crash leaves an admin whose password is lost. */
static bool add_admin_with_random_password(bootstrap *boot, const char *path, hf_err *err)
{
    char *password = hf_access_make_password(boot->access);
    boot->password = password;
    bool added = save_password(password, path, err) && commit(boot, add_admin, err);
    boot->password = NULL;
    free_secret(password);
    return added;
}

static bool remove_password(const char *path, hf_err *err)
{
    return unlink(path) == 0 || errno == ENOENT ||
           hf_fail(err, HF_E_IO, "cannot remove %s: %s", path, g_strerror(errno));
}

static bool start_afresh(bootstrap *boot, const char *password_path, hf_err *err)
{
    if (boot->password && !*boot->password)
        return hf_fail(err, HF_E_INVALID,
                       PASSWORD_VARIABLE
                       " is empty; give a password, or unset it for a random one");
    /* An interrupted first start may have left one. */
    if (!remove_password(password_path, err) || !commit(boot, add_tenant, err))
        return false;
    if (boot->password ? commit(boot, add_admin, err)
                       : add_admin_with_random_password(boot, password_path, err))
        return true;
    if (err->code == HF_E_CONFLICT && !hf_access_lacks_owner(boot->access)) {
        hf_log(HF_LOG_INFO, "another node has created the user admin meanwhile");
        return remove_password(password_path, err);
    }
    return hf_wrap(err, "cannot create the user admin%s",
                   boot->password ? " from " PASSWORD_VARIABLE : "");
}

bool hf_bootstrap(hf_loop *loop, hf_broker *broker, hf_access *access, const hf_settings *settings,
                  hf_err *err)
{
    g_autofree char *password_path = g_build_filename(settings->data, HF_ADMIN_PASSWORD_FILE, NULL);
    bootstrap boot = {
        .loop = loop,
        .broker = broker,
        .access = access,
        .tenant = settings->tenant ? settings->tenant : HF_DEFAULT_TENANT,
        .password = g_getenv(PASSWORD_VARIABLE),
        .retry.run = on_retry,
        .synced.done = on_synced,
    };

    if (hf_access_lacks_owner(access)) {
        if (!start_afresh(&boot, password_path, err))
            return false;
    } else {
        if (boot.password)
            hf_log(HF_LOG_INFO, PASSWORD_VARIABLE " has no effect: only a first start reads it");
        /* Only a tenant that was asked for: the default one may have been deleted on purpose. */
        if (settings->tenant && !commit(&boot, add_tenant, err))
            return false;
    }
    if (g_file_test(password_path, G_FILE_TEST_EXISTS))
        hf_log(HF_LOG_INFO, "the password that admin started with is in %s", password_path);
    return true;
}
