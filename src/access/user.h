/* user.h: who a caller is and what they may do. A user value is an immutable snapshot. */
#pragma once

#include "base/json.h"
#include "core/actor.h"

/* clang-format off */
#define HF_ROLES(X)                                                                     \
    X(SEND,     "send",     "Send messages")                                            \
    X(RECEIVE,  "receive",  "Receive and settle messages")                              \
    X(READ,     "read",     "List queues and messages, without bodies")                 \
    X(PAYLOAD,  "payload",  "Read and search bodies")                                   \
    X(RETRY,    "retry",    "Retry, move and replay messages")                          \
    X(DELETE,   "delete",   "Delete messages")                                          \
    X(ACTIVATE, "activate", "Stop and start queues")                                    \
    X(ADMIN,    "admin",    "All of the above, and manage the tenant's queues and users") \
    X(OWNER,    "owner",    "Be admin of every tenant, and manage tenants")
/* clang-format on */

#define HF_AS_INDEX(role, name, meaning) HF_ROLE_INDEX_##role,
#define HF_AS_BIT(role, name, meaning) HF_ROLE_##role = 1 << HF_ROLE_INDEX_##role,
enum { HF_ROLES(HF_AS_INDEX) HF_ROLE_COUNT };
enum { HF_ROLES(HF_AS_BIT) };
#undef HF_AS_INDEX
#undef HF_AS_BIT

/* HF_ROLE_* bits. Where it states a need, any one of them is enough, and 0 needs none. */
typedef unsigned hf_roles;

enum { HF_EVERY_ROLE = (1 << HF_ROLE_COUNT) - 1 };

enum { HF_MAX_USER_NAME_BYTES = 255, HF_MAX_PATTERNS = 100, HF_MAX_PATTERN_BYTES = 255 };

typedef struct hf_user hf_user;

hf_user *hf_user_ref(hf_user *user);
/* Accepts NULL. */
void hf_user_unref(hf_user *user);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_user, hf_user_unref)

const char *hf_user_name(const hf_user *user);
const char *hf_user_tenant(const hf_user *user);
/* {name, tenant, roles, destinations}; never a secret. The caller owns the result. */
json_object *hf_user_to_json(const hf_user *user);

bool hf_user_has_role(const hf_user *user, hf_roles any_of);
/* Whether destination matches one of the user's name patterns, if they have any. For the pattern
 * of a subscription, whether every topic that it stands for does. */
bool hf_user_reaches(const hf_user *user, hf_bytes destination);

/* A user as the core sees them. */
typedef struct {
    hf_actor actor;
    const hf_user *user;
} hf_user_actor;

/* Borrows all three. */
hf_user_actor hf_user_as_actor(const hf_user *user, const char *via, const char *peer);

/* The one check of rights. Fails with HF_E_MISSING_ROLE, naming the role, or with HF_E_FORBIDDEN
 * if destination is present and out of the user's reach. */
bool hf_user_may(const hf_user *user, hf_roles any_of, hf_bytes destination, hf_err *err);
/* Whether user may see and change the users of tenant: an owner, or an admin of that tenant who is
 * not narrowed by patterns. */
bool hf_user_may_manage(const hf_user *user, const char *tenant, hf_err *err);
