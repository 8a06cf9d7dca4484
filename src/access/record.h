/* record.h: a user as the registry stores one. For this layer only. */
#pragma once

#include "access/password.h"
#include "access/user.h"
#include "core/registry.h"

struct hf_user {
    json_object *record; /* Owns what the pointers below lead to. */
    const char *tenant;
    /* Random, and new with every change. A token is signed with it, and so ends with it. */
    const char *stamp;
    hf_roles roles;        /* As granted, without those they include. */
    hf_roles withheld;     /* By the token that the user came with. */
    json_object *patterns; /* NULL for every destination. */
    char key[];            /* In the registry. */
};

/* What a request says about a user. Start it zeroed. */
typedef struct {
    bool sets_roles, sets_patterns;
    hf_roles roles;
    json_object *patterns; /* Owned; NULL for every destination. */
} hf_grant;

bool hf_user_check_name(hf_bytes name, hf_err *err);

/* Reads `roles` and `destinations`. Even on failure the caller must clear grant. */
bool hf_grant_parse(json_object *fields, hf_grant *grant, hf_err *err);
void hf_grant_clear(hf_grant *grant);

/* The caller owns the result. */
json_object *hf_user_record(const char *tenant, const char *stamp, hf_roles roles,
                            json_object *patterns, const hf_password_hash *password);
/* Keeps a reference to record. The caller owns the result. */
hf_user *hf_user_from_record(const char *key, json_object *record);
/* Whether record, which may be NULL, is the one that user was made from. */
bool hf_user_is_from(const hf_user *user, json_object *record);
hf_password_hash hf_user_password(const hf_user *user);
