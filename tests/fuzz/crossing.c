/* crossing.c: what one dialect has taken, every dialect must be able to hand out. */
#include "api/amqp/message.h"
#include "api/ibm/properties.h"
#include "api/native/draft.h"
#include "api/native/message.h"
#include "api/oracle/encode.h"
#include "api/oracle/xml.h"
#include "core/browse.h"
#include "core/content.h"
#include "core/items.h"
#include "fuzz/fuzz.h"

static bool has_items(const hf_message *message)
{
    return message->kind == HF_BODY_MAP || message->kind == HF_BODY_STREAM;
}

static void assert_same_body(const hf_message *got, const hf_message *sent)
{
    g_assert_cmpint(got->kind, ==, sent->kind);
    if (!has_items(sent)) {
        fuzz_assert_bytes(got->body, sent->body);
        return;
    }
    hf_items got_items = hf_items_open(got->kind, got->body);
    hf_items sent_items = hf_items_open(sent->kind, sent->body);
    hf_bytes got_name, sent_name;
    hf_value got_value, sent_value;
    while (hf_items_next(&sent_items, &sent_name, &sent_value)) {
        g_assert_true(hf_items_next(&got_items, &got_name, &got_value));
        fuzz_assert_bytes(got_name, sent_name);
        g_assert_true(fuzz_same_value(got_value, sent_value));
    }
    g_assert_false(hf_items_next(&got_items, &got_name, &got_value));
}

static void assert_same_headers(const hf_message *got, const hf_message *sent)
{
    g_assert_cmpint(got->priority, ==, sent->priority);
    g_assert_cmpint(got->non_persistent, ==, sent->non_persistent);
    fuzz_assert_bytes(got->key, sent->key);
    fuzz_assert_bytes(got->type, sent->type);
    g_assert_true(fuzz_has_properties(sent->properties, got->properties));
}

static void cross_native(const hf_queued *queued)
{
    g_autoptr(GString) text = g_string_new(NULL);
    hf_native_write_message(text, NULL, queued, HF_WITH_BODY, NULL);
    hf_err err = {0};
    hf_draft draft = {.json = hf_json_parse_object(hf_bytes_of(text), &err)};
    fuzz_require(draft.json, &err);
    hf_draft_reserve(&draft, 1);
    fuzz_require(hf_draft_read(&draft, 0, draft.json, HF_FOR_SENDING, &err), &err);
    const hf_message *got = &draft.messages[0].message;
    assert_same_body(got, &queued->message);
    assert_same_headers(got, &queued->message);
    fuzz_assert_bytes(got->correlation_id, queued->message.correlation_id);
    g_assert_true(fuzz_has_properties(got->properties, queued->message.properties));
    hf_draft_clear(&draft);
}

GString *fuzz_amqp_delivery(const hf_queued *queued)
{
    g_autoptr(hf_amqp_codec) codec = hf_amqp_codec_new();
    hf_amqp_encoded encoded = hf_amqp_encode(codec, queued, FUZZ_NOW_MS);
    GString *delivery = g_string_new(NULL);
    hf_append(delivery, encoded.head);
    hf_append(delivery, encoded.body);
    hf_append(delivery, encoded.tail);
    return delivery;
}

static void cross_amqp(const hf_queued *queued)
{
    g_autoptr(GString) delivery = fuzz_amqp_delivery(queued);
    g_autoptr(hf_amqp_codec) codec = hf_amqp_codec_new();
    hf_amqp_incoming incoming;
    hf_err err = {0};
    fuzz_require(hf_amqp_decode(codec, hf_bytes_of(delivery), FUZZ_NOW_MS, &incoming, &err), &err);
    assert_same_body(&incoming.outgoing.message, &queued->message);
    assert_same_headers(&incoming.outgoing.message, &queued->message);
}

static size_t count_properties(hf_bytes properties)
{
    size_t count = 0;
    hf_bytes name;
    for (hf_value value; hf_properties_next(&properties, &name, &value);)
        count++;
    return count;
}

static void cross_ibm(const hf_message *message)
{
    g_autoptr(GString) header = g_string_new(NULL);
    g_autoptr(GString) properties = g_string_new(NULL);
    size_t left_out = hf_ibm_format_properties(message->properties, header);
    g_assert_true(hf_ibm_is_header_text(hf_bytes_of(header)));
    hf_err err = {0};
    fuzz_require(hf_ibm_parse_properties(hf_bytes_of(header), properties, &err), &err);
    g_assert_true(fuzz_has_properties(message->properties, hf_bytes_of(properties)));
    g_assert_cmpuint(count_properties(hf_bytes_of(properties)) + left_out, ==,
                     count_properties(message->properties));
}

static void check_header_name(G_GNUC_UNUSED void *context, const char *name,
                              G_GNUC_UNUSED hf_bytes value)
{
    g_assert_cmpuint(strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_$"), ==, strlen(name));
}

/* XML cannot hold every character, so only that its document is well formed is promised. */
static void cross_oracle(const hf_queued *queued)
{
    hf_oracle_encode_headers(queued, FUZZ_NOW_MS, check_header_name, NULL);
    if (!has_items(&queued->message))
        return;
    g_autoptr(GString) document = g_string_new(NULL);
    hf_oracle_encode_body(queued->message.kind, queued->message.body, document);
    hf_err err = {0};
    g_autoptr(hf_xml) root = hf_xml_parse(hf_bytes_of(document), (hf_bytes){0}, &err);
    fuzz_require(root, &err);
}

void fuzz_cross_dialects(const hf_message *message)
{
    static char name[] = "orders";
    hf_queue queue = {.name = name, .policy = hf_policy_default(HF_QUEUE, name)};
    size_t bytes = 0;
    hf_err err = {0};
    if (!fuzz_outcome(hf_content_check(&queue, message, &bytes, &err), &err))
        return;
    hf_queued queued = {.id = 1, .tenant = "default", .queue = name, .message = *message};
    cross_native(&queued);
    cross_amqp(&queued);
    cross_ibm(message);
    cross_oracle(&queued);
}
