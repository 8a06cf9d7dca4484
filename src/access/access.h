/* access.h: users, passwords and tokens, kept in the broker's registry. Loop thread only.
 * Changes follow the rules in core/tenant.h: await the registry before confirming one. Any change
 * to a user revokes their tokens and cached logins. */
#pragma once

#include "access/user.h"
#include "core/broker.h"

enum { HF_MAX_PASSWORD_BYTES = 1024, HF_MAX_REVOKED_TOKENS = 1000 };

typedef struct hf_access hf_access;

/* Borrows broker. */
hf_access *hf_access_new(hf_broker *broker);
/* Only when every operation has ended or been cancelled, and the runtime has no work outstanding.
 * The runtime must not turn between freeing the broker and this. */
void hf_access_free(hf_access *access);

/* True before the first start, and after a repair that lost the last owner. */
bool hf_access_lacks_owner(const hf_access *access);
/* A random password, of the form that is never throttled once cached. The caller frees it. */
char *hf_access_make_password(hf_access *access);
/* For the first start: creates the owner `admin`, the token key and, if it is missing, the tenant.
 * Blocks while it hashes. */
bool hf_access_bootstrap(hf_access *access, const char *tenant, hf_bytes password, hf_err *err);

/* Whether user, found earlier, is still unchanged. Cheap enough for every request. */
bool hf_access_is_current(hf_access *access, const hf_user *user);
/* The tenant of that name, borrowed, if it is user's own or user is an owner. Otherwise fails with
 * HF_E_NO_TENANT, whether it exists or not. */
hf_tenant *hf_access_tenant(hf_access *access, const hf_user *user, hf_bytes name, hf_err *err);

/* An operation that may have to hash a password, which happens off the loop. Embed it, zeroed, and
 * set done. That is called once, perhaps before the starting call returns, with a borrowed user or
 * else the failure. */
typedef struct hf_access_op hf_access_op;
struct hf_access_op {
    void (*done)(hf_access_op *op, hf_user *user, const hf_err *failure);
    const hf_actor *by; /* For hf_access_put_user: whom to audit it for. */
    bool created;       /* After hf_access_put_user: the user is new. */
    int retry_after_s;  /* After HF_E_THROTTLED: how long to wait. */
    void *pending;      /* This layer's. */
};

/* No callback follows. Accepts an operation that has ended or never began. */
void hf_access_cancel(hf_access_op *op);

/* Checks a password; a login that succeeded before is answered from a cache. peer, the client's
 * IP address without a port, is what guessing is throttled by. Fails with HF_E_BAD_CREDENTIALS or
 * HF_E_THROTTLED, or with HF_E_UNAVAILABLE if the password could not be checked. */
void hf_access_login(hf_access *access, hf_bytes name, hf_bytes password, const char *peer,
                     hf_access_op *op);

/* A signed token that stands for user. It outlives a restart. The caller frees it. */
char *hf_access_issue_token(hf_access *access, const hf_user *user, int64_t lifetime_ms);
/* Likewise, with only those of the user's roles that are among roles. */
char *hf_access_issue_narrow_token(hf_access *access, const hf_user *user, hf_roles roles,
                                   int64_t lifetime_ms);
/* The caller owns the result. Fails with HF_E_BAD_TOKEN. */
hf_user *hf_access_check_token(hf_access *access, hf_bytes token, hf_err *err);
/* When a token that hf_access_check_token has accepted expires, in epoch milliseconds. */
int64_t hf_access_token_expiry_ms(hf_bytes token);
/* Past HF_MAX_REVOKED_TOKENS unexpired ones for a user, that user's oldest tokens end early. */
bool hf_access_revoke_token(hf_access *access, hf_bytes token, hf_err *err);
/* Text that cannot be guessed, and that is the same for this user's name on every node and after
 * a restart. It is no credential. The caller frees it. */
char *hf_access_csrf_token(const hf_access *access, const hf_user *user);

/* Managing users. actor manages those of tenant, and can never hand out or take over more than
 * they have themselves; the last owner stays. */

/* Creates or changes a user from {password, roles, destinations}. A new one needs a password and
 * roles; an existing one keeps what fields leaves out. Waits out HF_E_AGAIN by itself. */
void hf_access_put_user(hf_access *access, hf_user *actor, const char *tenant, hf_bytes name,
                        json_object *fields, hf_access_op *op);
bool hf_access_remove_user(hf_access *access, const hf_user *actor, const hf_actor *by,
                           const char *tenant, hf_bytes name, hf_err *err);
/* The caller owns the result. Fails with HF_E_NO_USER. */
hf_user *hf_access_find_user(hf_access *access, const char *tenant, hf_bytes name, hf_err *err);
/* Likewise, but an owner of any tenant is found too. */
hf_user *hf_access_find_member(hf_access *access, const char *tenant, hf_bytes name, hf_err *err);
/* The hf_user values of tenant, by name. The caller owns the array, which owns its references. */
GPtrArray *hf_access_list_users(hf_access *access, const char *tenant);

/* For owners. Fails with HF_E_CONFLICT while the tenant has users or queues. */
bool hf_access_remove_tenant(hf_access *access, hf_bytes name, hf_err *err);
