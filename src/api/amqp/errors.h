/* errors.h: a failure as an AMQP error condition. */
#pragma once

#include "access/user.h"

#define HF_AMQP_DECODE_ERROR "amqp:decode-error"
#define HF_AMQP_FORCED "amqp:connection:forced"
#define HF_AMQP_FRAMING_ERROR "amqp:connection:framing-error"
#define HF_AMQP_ILLEGAL_STATE "amqp:illegal-state"
#define HF_AMQP_INVALID_FIELD "amqp:invalid-field"
#define HF_AMQP_LIMIT_EXCEEDED "amqp:resource-limit-exceeded"
#define HF_AMQP_NOT_IMPLEMENTED "amqp:not-implemented"
#define HF_AMQP_UNAUTHORIZED "amqp:unauthorized-access"

typedef struct {
    hf_err err;
    const char *condition; /* NULL for the one that goes with the code. */
} hf_amqp_error;

/* Like hf_fail, for a cause that AMQP names more exactly than any code does. */
#define hf_amqp_refuse(error, name, ...) \
    ((error)->condition = (name), hf_fail(&(error)->err, HF_E_INVALID, __VA_ARGS__))

const char *hf_amqp_condition_of(hf_code code);
/* The name of error's condition. */
const char *hf_amqp_condition(const hf_amqp_error *error);
/* Appends error, as user may see it. */
void hf_amqp_put_error(GString *out, const hf_amqp_error *error, const hf_user *user);
