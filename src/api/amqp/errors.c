#include "api/amqp/errors.h"

#include "api/reach.h"
#include "base/term.h"

enum { ERROR_CODE = 0x1d };

const char *hf_amqp_condition_of(hf_code code)
{
    switch (code) {
    case HF_E_INVALID:
    case HF_E_BAD_SELECTOR:
        return HF_AMQP_INVALID_FIELD;
    case HF_E_MISSING_ROLE:
    case HF_E_FORBIDDEN:
        return HF_AMQP_UNAUTHORIZED;
    case HF_E_NO_TENANT:
    case HF_E_NO_QUEUE:
    case HF_E_NO_TOPIC:
    case HF_E_NO_SUBSCRIPTION:
        return "amqp:not-found";
    case HF_E_IN_USE:
        return "amqp:resource-locked";
    case HF_E_CONFLICT:
    case HF_E_SEND_DISABLED:
        return "amqp:precondition-failed";
    case HF_E_TOO_LARGE:
    case HF_E_HEADERS_TOO_LARGE:
        return "amqp:link:message-size-exceeded";
    case HF_E_QUOTA:
    case HF_E_QUEUE_FULL:
    case HF_E_MEMORY_FULL:
    case HF_E_DISK_FULL:
        return HF_AMQP_LIMIT_EXCEEDED;
    case HF_E_NO_CONNECTION:
    case HF_E_UNAVAILABLE:
        return HF_AMQP_FORCED;
    default:
        return "amqp:internal-error";
    }
}

const char *hf_amqp_condition(const hf_amqp_error *error)
{
    return error->condition ? error->condition : hf_amqp_condition_of(error->err.code);
}

void hf_amqp_put_error(GString *out, const hf_amqp_error *error, const hf_user *user)
{
    g_autofree char *text = hf_shown_text(user, hf_text(error->err.message));
    size_t list = hf_term_open_composite(out, ERROR_CODE);
    hf_term_put_bytes(out, HF_TERM_SYMBOL, hf_text(hf_amqp_condition(error)));
    hf_term_put_bytes(out, HF_TERM_STRING, hf_text(text));
    hf_term_close(out, list, 2);
}
