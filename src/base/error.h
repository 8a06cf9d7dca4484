/* error.h: one error value for every layer. The code is for programs; the message is for a person,
 * and says what failed, on what, and what to do about it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* clang-format off */
/*    code               HTTP  name */
#define HF_ERRORS(X)                                   \
    X(INVALID,           400, "invalid-request")       \
    X(BAD_SELECTOR,      400, "invalid-selector")      \
    X(NO_CREDENTIALS,    401, "no-credentials")        \
    X(BAD_CREDENTIALS,   401, "wrong-credentials")     \
    X(BAD_TOKEN,         401, "invalid-token")         \
    X(MISSING_ROLE,      403, "missing-role")          \
    X(FORBIDDEN,         403, "forbidden")             \
    X(CROSS_ORIGIN,      403, "origin-not-allowed")    \
    X(NO_ROUTE,          404, "no-such-route")         \
    X(NO_TENANT,         404, "no-such-tenant")        \
    X(NO_QUEUE,          404, "no-such-queue")         \
    X(NO_STORE,          404, "no-such-store")         \
    X(NO_TOPIC,          404, "no-such-topic")         \
    X(NO_SUBSCRIPTION,   404, "no-such-subscription")  \
    X(NO_CONNECTION,     404, "no-such-connection")    \
    X(NO_LISTENER,       404, "no-such-listener")      \
    X(NO_MESSAGE,        404, "no-such-message")       \
    X(NO_USER,           404, "no-such-user")          \
    X(BAD_METHOD,        405, "method-not-allowed")    \
    X(TIMEOUT,           408, "request-timeout")       \
    X(CONFLICT,          409, "conflict")              \
    X(IN_USE,            409, "in-use")                \
    X(QUOTA,             409, "quota-reached")         \
    X(SEND_DISABLED,     409, "send-disabled")         \
    X(DELIVER_DISABLED,  409, "deliver-disabled")      \
    X(WRONG_KIND,        409, "wrong-body-kind")       \
    X(TOO_LARGE,         413, "too-large")             \
    X(MEDIA_TYPE,        415, "unsupported-media-type")\
    X(CHARSET,           415, "unsupported-charset")   \
    X(THROTTLED,         429, "too-many-attempts")     \
    X(HEADERS_TOO_LARGE, 431, "headers-too-large")     \
    X(DAMAGED,           500, "damaged")               \
    X(IO,                500, "io-error")              \
    X(QUEUE_FULL,        503, "queue-full")            \
    X(MEMORY_FULL,       503, "memory-full")           \
    X(UNAVAILABLE,       503, "unavailable")           \
    /* Not a refusal: the call may or may not have taken effect. */ \
    X(OUTCOME_UNKNOWN,   503, "outcome-unknown")       \
    X(DISK_FULL,         507, "disk-full")             \
    /* Not a refusal: nothing changed, and the same call can succeed once the disk has caught up. */ \
    X(AGAIN,             503, "busy")
/* clang-format on */

#define HF_AS_ENUM(code, status, name) HF_E_##code,
typedef enum { HF_OK, HF_ERRORS(HF_AS_ENUM) HF_CODE_COUNT } hf_code;
#undef HF_AS_ENUM

/* The caller owns it. It is written only on failure. The message is valid UTF-8. */
typedef struct {
    hf_code code;
    char message[400];
} hf_err;

void hf_err_set(hf_err *err, hf_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Puts context and a colon in front of the message. */
void hf_err_prefix(hf_err *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool hf_false(void)
{
    return false;
}

/* The same two as expressions that are false, for `return hf_fail(...)`. */
#define hf_fail(...) (hf_err_set(__VA_ARGS__), hf_false())
#define hf_wrap(...) (hf_err_prefix(__VA_ARGS__), hf_false())

int hf_code_status(hf_code code);
const char *hf_code_name(hf_code code);

/* Aborts on a broken invariant, in every build. Input alone must never get this far. */
#define HF_ASSERT(condition) g_assert(condition)
