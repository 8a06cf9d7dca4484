/* credentials.h: who is calling on a connection. The credentials last accepted are remembered, so
 * that the connection's next request costs one comparison. */
#pragma once

#include "http/request.h"

/* Embed it, zeroed, and fill in the first group. */
typedef struct hf_credentials hf_credentials;
struct hf_credentials {
    hf_broker *broker;
    hf_access *access;
    /* The outcome of HF_CALLER_PENDING, which may come before that is returned. */
    void (*checked)(hf_credentials *credentials, const hf_err *failure);

    hf_user *user; /* Whom secret stands for, or NULL. */
    GString *secret;
    bool is_token;
    bool hashing;
    uint64_t registry_version; /* When user was last found to be current. */
    int64_t expires_ms;        /* Of a token. */
    hf_access_op login;
};

typedef enum { HF_CALLER_KNOWN, HF_CALLER_PENDING, HF_CALLER_REFUSED } hf_caller;

/* Looks at the Authorization header or else at cookie, which may be NULL. */
hf_caller hf_credentials_check(hf_credentials *credentials, const hf_request *request,
                               const char *cookie, const char *peer, hf_err *err);
/* Fails unless the credentials last accepted would be accepted now, with no hashing. */
bool hf_credentials_confirm(hf_credentials *credentials, hf_err *err);
/* Wipes them, and cancels any check. */
void hf_credentials_forget(hf_credentials *credentials);

/* Room for the longest name and password. */
enum { HF_MAX_LOGIN_BYTES = 2 * HF_MAX_PASSWORD_BYTES };

/* Decodes what follows "Basic" into plain, which the caller wipes. False unless that makes a login
 * of the form name:password within room bytes. */
bool hf_basic_decode(hf_bytes encoded, char *plain, size_t room, hf_bytes *login);
