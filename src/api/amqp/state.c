#include "api/amqp/state.h"

uint64_t hf_amqp_read_transaction_id(hf_bytes id)
{
    return id.size == sizeof(uint64_t) ? hf_load_u64(id.data) : 0;
}

hf_amqp_state hf_amqp_read_state(hf_term state)
{
    hf_amqp_state read = {0};
    hf_term fields[2];
    uint64_t code = hf_term_composite(state, fields, G_N_ELEMENTS(fields));
    if (code == HF_AMQP_TRANSACTIONAL) {
        read.transactional = true;
        read.transaction_id = hf_amqp_read_transaction_id(fields[0].content);
        code = hf_term_composite(fields[1], fields, G_N_ELEMENTS(fields));
    }
    if (code >= HF_AMQP_ACCEPTED && code <= HF_AMQP_MODIFIED)
        read.outcome = (uint8_t)code;
    if (code == HF_AMQP_REJECTED)
        read.error = fields[0];
    if (code == HF_AMQP_MODIFIED) {
        read.failed = fields[0].bits;
        read.undeliverable = fields[1].bits;
    }
    return read;
}

void hf_amqp_put_outcome(GString *out, uint8_t outcome)
{
    hf_term_put_descriptor(out, outcome);
    hf_append(out, HF_LITERAL("\x45")); /* An empty list. */
}

void hf_amqp_put_rejected(GString *out, const hf_amqp_error *error, const hf_user *user)
{
    size_t list = hf_term_open_composite(out, HF_AMQP_REJECTED);
    hf_amqp_put_error(out, error, user);
    hf_term_close(out, list, 1);
}

static void put_transaction_id(GString *out, uint64_t id)
{
    char bytes[sizeof id];
    hf_store_u64(bytes, id);
    hf_term_put_bytes(out, HF_TERM_BINARY, (hf_bytes){bytes, sizeof bytes});
}

void hf_amqp_put_declared(GString *out, uint64_t transaction_id)
{
    size_t list = hf_term_open_composite(out, HF_AMQP_DECLARED);
    put_transaction_id(out, transaction_id);
    hf_term_close(out, list, 1);
}

void hf_amqp_put_accepted_in(GString *out, uint64_t transaction_id)
{
    size_t list = hf_term_open_composite(out, HF_AMQP_TRANSACTIONAL);
    put_transaction_id(out, transaction_id);
    hf_amqp_put_outcome(out, HF_AMQP_ACCEPTED);
    hf_term_close(out, list, 2);
}
