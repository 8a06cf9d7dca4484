/* revoked.h: the tokens that were logged out and have not expired yet, kept in the registry. */
#pragma once

#include "core/registry.h"

typedef struct {
    const char *stamp;  /* Of the token's user. */
    const char *serial; /* Sorts by the time of issue. */
    int64_t expires_ms;
} hf_token_id;

typedef struct hf_revoked hf_revoked;

/* Starts a timer that removes what has expired. */
hf_revoked *hf_revoked_new(hf_runtime *runtime, hf_registry *registry);
void hf_revoked_free(hf_revoked *revoked);

bool hf_revoked_contains(const hf_revoked *revoked, const hf_token_id *token);
bool hf_revoked_add(hf_revoked *revoked, const hf_token_id *token, hf_err *err);
