/* state.h: the state of a delivery, as a transfer or a disposition carries it. */
#pragma once

#include "api/amqp/errors.h"
#include "base/term.h"

enum {
    HF_AMQP_ACCEPTED = 0x24,
    HF_AMQP_REJECTED,
    HF_AMQP_RELEASED,
    HF_AMQP_MODIFIED,
    HF_AMQP_DECLARED = 0x33,
    HF_AMQP_TRANSACTIONAL,
};

typedef struct {
    uint8_t outcome; /* From accepted to modified, or 0 for none. */
    bool failed, undeliverable;
    hf_term error; /* A rejection's. */
    bool transactional;
    uint64_t transaction_id;
} hf_amqp_state;

/* state has been checked, and the result borrows from it. */
hf_amqp_state hf_amqp_read_state(hf_term state);
/* A transaction's id is the 8 bytes of a number above 0. Any other bytes give 0. */
uint64_t hf_amqp_read_transaction_id(hf_bytes id);

/* Each of these appends a state. */

/* One with no fields. */
void hf_amqp_put_outcome(GString *out, uint8_t outcome);
void hf_amqp_put_rejected(GString *out, const hf_amqp_error *error, const hf_user *user);
void hf_amqp_put_declared(GString *out, uint64_t transaction_id);
void hf_amqp_put_accepted_in(GString *out, uint64_t transaction_id);
