/* internal.h: what the files behind access.h share. */
#pragma once

#include "access/access.h"
#include "access/hasher.h"
#include "access/record.h"

typedef struct hf_logins hf_logins;
typedef struct hf_tokens hf_tokens;

struct hf_access {
    hf_broker *broker;
    hf_runtime *runtime;
    hf_registry *registry;
    hf_hasher hasher;
    hf_logins *logins;
    hf_tokens *tokens;
    GQueue changes; /* Calls of hf_access_put_user that have not ended. */
};

/* What hf_access_op.pending points to. Embed it in the operation's state. */
typedef struct hf_pending hf_pending;
struct hf_pending {
    void (*cancel)(hf_pending *pending);
};

/* Ends op: with user, or with failure if user is NULL. */
void hf_access_finish(hf_access_op *op, hf_user *user, const hf_err *failure);

/* directory.c */

/* The user of that name, whatever their tenant, or NULL. The caller owns the result. */
hf_user *hf_directory_find(const hf_access *access, hf_bytes name);
/* Whether actor may, as things stand now, give the user called name this grant. */
bool hf_directory_check_put(hf_access *access, const hf_user *actor, const char *tenant,
                            hf_bytes name, const hf_grant *grant, bool sets_password, hf_err *err);
/* Stores a checked change. A NULL password keeps the old one; by is for the audit log. The caller
 * owns the result. */
hf_user *hf_directory_put(hf_access *access, const hf_actor *by, const char *tenant, hf_bytes name,
                          const hf_grant *grant, const hf_password_hash *password, bool *created,
                          hf_err *err);

/* change.c */

/* Frees the cancelled changes that were still waiting to be told of their hash. */
void hf_changes_free(hf_access *access);

/* login.c */

hf_logins *hf_logins_new(hf_access *access);
void hf_logins_free(hf_logins *logins);
/* Caches a password that has just been set, so that its user's next login needs no hash. */
void hf_logins_remember(hf_logins *logins, const hf_user *user, hf_bytes password);

/* token.c */

hf_tokens *hf_tokens_new(hf_access *access);
void hf_tokens_free(hf_tokens *tokens);
bool hf_tokens_store_key(hf_tokens *tokens, hf_err *err);
