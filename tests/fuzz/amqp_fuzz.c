/* AMQP's messages and transaction requests, and the terms and items that they are made of. */
#include "api/amqp/message.h"
#include "core/items.h"
#include "fuzz/fuzz.h"

static void decode_message(hf_bytes input)
{
    g_autoptr(hf_amqp_codec) codec = hf_amqp_codec_new();
    hf_amqp_incoming incoming;
    hf_err err = {0};
    if (!fuzz_outcome(hf_amqp_decode(codec, input, FUZZ_NOW_MS, &incoming, &err), &err))
        return;
    fuzz_cross_dialects(&incoming.outgoing.message);
}

/* The one case in which the sender's own sections are rewritten. */
static void deliver_dead_letter(hf_bytes input)
{
    g_autoptr(hf_amqp_codec) codec = hf_amqp_codec_new();
    hf_amqp_incoming sent, got;
    hf_err err = {0};
    if (!hf_amqp_decode(codec, input, FUZZ_NOW_MS, &sent, &err))
        return;
    g_autoptr(GString) attempts = g_string_new(NULL);
    hf_attempts_add(attempts, (hf_attempt){FUZZ_NOW_MS, HF_LITERAL("refused")});
    hf_queued queued = {.tenant = "default",
                        .queue = "orders.DLQ",
                        .origin = "orders",
                        .retries = 1,
                        .attempt_count = 1,
                        .attempts = hf_bytes_of(attempts),
                        .message = sent.outgoing.message};
    g_autoptr(GString) delivery = fuzz_amqp_delivery(&queued);
    g_autoptr(hf_amqp_codec) receiver = hf_amqp_codec_new();
    fuzz_require(hf_amqp_decode(receiver, hf_bytes_of(delivery), FUZZ_NOW_MS, &got, &err), &err);
    fuzz_assert_bytes(got.outgoing.message.body, sent.outgoing.message.body);
    g_assert_cmpint(got.outgoing.ttl_ms, ==, 0);
}

static void decode_control(hf_bytes input)
{
    hf_amqp_control control;
    hf_err err = {0};
    if (fuzz_outcome(hf_amqp_decode_control(input, &control, &err), &err) && control.id.size > 0)
        g_assert_nonnull(memmem(input.data, input.size, control.id.data, control.id.size));
}

static void read_term(hf_bytes input)
{
    hf_reader in = {.rest = input};
    hf_term term = hf_term_get(&in);
    hf_value value;
    if (in.failed || !hf_term_check(term))
        return;
    g_assert_cmpuint(term.encoded.size + in.rest.size, ==, input.size);
    if (!hf_item_of(term, &value))
        return;
    g_autoptr(GString) again = g_string_new(NULL);
    hf_item_put(again, value);
    in = (hf_reader){.rest = hf_bytes_of(again)};
    g_assert_true(fuzz_same_value(hf_item_get(&in), value));
    g_assert_true(hf_reader_finished(&in));
}

static void read_items(hf_bytes input)
{
    fuzz_cross_dialects(&(hf_message){.kind = HF_BODY_MAP, .body = input});
    fuzz_cross_dialects(&(hf_message){.kind = HF_BODY_STREAM, .body = input});
}

fuzz_parser *const fuzz_parsers[] = {decode_message, deliver_dead_letter, decode_control,
                                     read_term,      read_items,          NULL};
