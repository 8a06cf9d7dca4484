/* The mapping between AMQP's sections and the core's fields, with the encodings that the clients
 * of the end-to-end tests do not produce. */
#include "api/amqp/message_parts.h"
#include "core/items.h"

#define NOW_MS INT64_C(1700000000000)

#define SECTION(code) "\0\x53" code
#define HEADER SECTION("\x70")
#define ANNOTATIONS SECTION("\x72")
#define PROPERTIES SECTION("\x73")
#define APPLICATION SECTION("\x74")
#define DATA SECTION("\x75")
#define SEQUENCE SECTION("\x76")
#define VALUE SECTION("\x77")
#define FOOTER SECTION("\x78")

static hf_amqp_codec *codec;
static GString *sent, *delivered;

static void assert_bytes(hf_bytes got, hf_bytes wanted)
{
    g_assert_cmpmem(got.data, got.size, wanted.data, wanted.size);
}

#define assert_text(got, literal) assert_bytes(got, HF_LITERAL(literal))

/* Adds a section of count terms to what is to be sent. */
static void add(hf_section_kind kind, size_t count, hf_bytes terms)
{
    bool is_list = kind == HF_SECTION_HEADER || kind == HF_SECTION_PROPERTIES;
    hf_term_put_descriptor(sent, (uint8_t)kind);
    size_t opened = hf_term_open(sent, is_list ? HF_TERM_LIST : HF_TERM_MAP);
    hf_append(sent, terms);
    hf_term_close(sent, opened, count);
}

static void add_field(size_t place, hf_bytes term)
{
    g_autoptr(GString) terms = g_string_new(NULL);
    for (size_t i = 0; i < place; i++)
        hf_term_put_scalar(terms, HF_TERM_NULL, 0);
    hf_append(terms, term);
    add(HF_SECTION_PROPERTIES, place + 1, hf_bytes_of(terms));
}

static void add_expiry(int64_t expiry_ms)
{
    g_autoptr(GString) term = g_string_new(NULL);
    hf_term_put_scalar(term, HF_TERM_TIMESTAMP, (uint64_t)expiry_ms);
    add_field(HF_AMQP_EXPIRY, hf_bytes_of(term));
}

static void add_annotation(const char *name, hf_term_type type, int64_t value)
{
    g_autoptr(GString) terms = g_string_new(NULL);
    hf_term_put_bytes(terms, HF_TERM_SYMBOL, hf_text(name));
    hf_term_put_scalar(terms, type, (uint64_t)value);
    add(HF_SECTION_ANNOTATIONS, 2, hf_bytes_of(terms));
}

static hf_sections deliver(hf_queued queued)
{
    queued.tenant = "default";
    queued.queue = "orders";
    hf_amqp_encoded encoded = hf_amqp_encode(codec, &queued, NOW_MS);
    hf_append(g_string_truncate(delivered, 0), encoded.head);
    hf_append(delivered, encoded.body);
    hf_append(delivered, encoded.tail);
    hf_sections sections;
    hf_err err;
    g_assert_true(hf_sections_split(hf_bytes_of(delivered), &sections, &err));
    return sections;
}

static hf_amqp_incoming decode(hf_bytes bytes)
{
    hf_amqp_incoming incoming;
    hf_err err;
    if (!hf_amqp_decode(codec, bytes, NOW_MS, &incoming, &err))
        g_error("%s", err.message);
    return incoming;
}

/* Also checks that all but the header would be delivered as it came. */
static hf_outgoing pass_bytes(hf_bytes bytes)
{
    hf_outgoing outgoing = decode(bytes).outgoing;
    hf_sections before;
    hf_err err;
    g_assert_true(hf_sections_split(bytes, &before, &err));
    hf_sections after = deliver((hf_queued){
        .message = outgoing.message, .expires_ms = outgoing.ttl_ms ? NOW_MS + outgoing.ttl_ms : 0});
    assert_bytes(hf_after(hf_bytes_of(delivered), after.header.encoded.size),
                 hf_after(bytes, before.header.encoded.size));
    return outgoing;
}

/* What has been added, which stays valid until more is. */
static hf_bytes take_sent(void)
{
    hf_bytes bytes = hf_bytes_of(sent);
    sent->len = 0;
    return bytes;
}

static hf_outgoing pass(void)
{
    return pass_bytes(take_sent());
}

static hf_value property(hf_bytes properties, const char *wanted)
{
    hf_bytes name;
    for (hf_value value; hf_properties_next(&properties, &name, &value);) {
        if (hf_bytes_equal(name, hf_text(wanted)))
            return value;
    }
    return (hf_value){.type = HF_BINARY};
}

static hf_term field(hf_section section, size_t place)
{
    hf_term fields[HF_AMQP_FIELD_COUNT];
    hf_term_fields(section.value, fields, place + 1);
    return fields[place];
}

static void test_bodies(void)
{
    const struct {
        hf_bytes sections;
        hf_body_kind kind;
        hf_bytes body; /* Absent where it is the sections. */
    } cases[] = {
        {HF_LITERAL(""), HF_BODY_NONE, HF_LITERAL("")},
        {HF_LITERAL(VALUE "\x40"), HF_BODY_NONE, HF_LITERAL("")},
        {HF_LITERAL(VALUE "\xb1\0\0\0\x02hi"), HF_BODY_TEXT, HF_LITERAL("hi")},
        {HF_LITERAL("\0\xa3\x10"
                    "amqp:data:binary\xa0\x01x"),
         HF_BODY_BYTES, HF_LITERAL("x")},
        {HF_LITERAL(VALUE "\xa0\x01x" FOOTER "\xc1\x01\0"), HF_BODY_BYTES, HF_LITERAL("x")},
        {HF_LITERAL(DATA "\xa0\x01x" DATA "\xa0\0" DATA "\xa0\x02yz" DATA "\xa0\0"), HF_BODY_BYTES,
         HF_LITERAL("xyz")},
        {HF_LITERAL(VALUE "\xc1\x06\x02\xa3\x01n\x52\x07"), HF_BODY_MAP,
         HF_LITERAL("\xc1\x06\x02\xa3\x01n\x52\x07")},
        {HF_LITERAL(SEQUENCE "\x45"), HF_BODY_STREAM, HF_LITERAL("\x45")},
        {HF_LITERAL(VALUE "\xc0\x02\x01\x41"), HF_BODY_STREAM, HF_LITERAL("\xc0\x02\x01\x41")},
        {HF_LITERAL(VALUE "\xc0\x02\x01\x45"), HF_BODY_BYTES, {0}},
        {HF_LITERAL(VALUE "\x54\x07"), HF_BODY_BYTES, {0}},
        {HF_LITERAL(VALUE "\0\x44\xa1\0"), HF_BODY_BYTES, {0}},
        {HF_LITERAL(SEQUENCE "\x45" SEQUENCE "\x45"), HF_BODY_BYTES, {0}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        hf_message message = pass_bytes(cases[i].sections).message;
        g_assert_cmpint(message.kind, ==, cases[i].kind);
        assert_bytes(message.body, cases[i].body.data ? cases[i].body : cases[i].sections);
        g_assert_true(!cases[i].body.data == (message.content_type.size > 0));
    }
}

static void test_body_is_borrowed(void)
{
    hf_bytes bytes = HF_LITERAL(HEADER "\x45" DATA "\xa0\x04"
                                       "body");
    hf_queued queued = {.message = decode(bytes).outgoing.message};
    g_assert_true(queued.message.body.data == bytes.data + bytes.size - 4);
    g_assert_true(hf_amqp_encode(codec, &queued, NOW_MS).body.data == queued.message.body.data);
    g_assert_cmpuint(queued.message.wire.size, <, 16);
}

static void test_any_number_of_data_sections(void)
{
    for (size_t count = 4096; count <= 40960; count *= 10) {
        for (size_t i = 0; i < count; i++)
            hf_append(sent, HF_LITERAL(DATA "\xa0\x01x"));
        g_assert_cmpuint(pass().message.body.size, ==, count == 4096 ? count : 6 * count);
    }
}

static void test_ids(void)
{
    const struct {
        hf_bytes term;
        const char *as_message_id, *as_correlation_id;
    } cases[] = {
        {HF_LITERAL("\xa1\x04ID:x"), "ID:x", NULL},
        {HF_LITERAL("\xa1\x01x"), "ID:AMQP_NO_PREFIX:x", "x"},
        {HF_LITERAL("\xa1\x0fID:AMQP_ULONG:1"), "ID:AMQP_STRING:ID:AMQP_ULONG:1", NULL},
        {HF_LITERAL("\x44"), "ID:AMQP_ULONG:0", NULL},
        {HF_LITERAL("\x80\xff\xff\xff\xff\xff\xff\xff\xff"), "ID:AMQP_ULONG:18446744073709551615",
         NULL},
        {HF_LITERAL("\xa0\x02\0\xab"), "ID:AMQP_BINARY:00AB", NULL},
        {HF_LITERAL("\x98\xfe"
                    "123456789abcde\0"),
         "ID:AMQP_UUID:fe313233-3435-3637-3839-616263646500", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        hf_bytes message_id = hf_text(cases[i].as_message_id);
        hf_bytes correlation_id =
            cases[i].as_correlation_id ? hf_text(cases[i].as_correlation_id) : message_id;
        add_field(HF_AMQP_MESSAGE_ID, cases[i].term);
        assert_bytes(pass().message.message_id, message_id);
        add_field(HF_AMQP_CORRELATION_ID, cases[i].term);
        assert_bytes(pass().message.correlation_id, correlation_id);

        hf_sections reply = deliver((hf_queued){.message.correlation_id = message_id});
        assert_bytes(field(reply.properties, HF_AMQP_CORRELATION_ID).encoded, cases[i].term);
    }
    hf_sections reply =
        deliver((hf_queued){.message.correlation_id = HF_LITERAL("ID:AMQP_UUID:12")});
    assert_text(field(reply.properties, HF_AMQP_CORRELATION_ID).content, "ID:AMQP_UUID:12");
}

static void test_long_text_is_cut_between_characters(void)
{
    g_autoptr(GString) term = g_string_new(NULL);
    hf_term_put_size(term, HF_TERM_STRING, 3000);
    for (int i = 0; i < 1000; i++)
        g_string_append(term, "€");
    add_field(HF_AMQP_CORRELATION_ID, hf_bytes_of(term));
    g_assert_cmpuint(pass().message.correlation_id.size, ==, 1023);
    add_field(HF_AMQP_MESSAGE_ID, hf_bytes_of(term));
    g_assert_cmpuint(pass().message.message_id.size, ==, 1023);
    add_field(HF_AMQP_REPLY_TO, hf_bytes_of(term));
    g_assert_cmpuint(pass().message.reply_to.size, ==, 0);
    add_field(HF_AMQP_SUBJECT, HF_LITERAL("\xa1\x03x\0y"));
    assert_text(pass().message.type, "x");
}

static void test_property_types_that_jms_lacks(void)
{
    add(HF_SECTION_APPLICATION, 16,
        HF_LITERAL("\xa1\x01p\x50\xff"
                   "\xa1\x01q\x70\xff\xff\xff\xff"
                   "\xa1\x01r\x83\0\0\0\0\0\0\0\x05"
                   "\xa1\x01s\x73\0\0\0\xe9"
                   "\xa1\x01t\xa3\x01x"
                   "\xa1\x01u\xa0\x01x"
                   "\xa1\x01v\x80\xff\0\0\0\0\0\0\0"
                   "\xa1\0\x41"));
    hf_bytes properties = pass().message.properties;
    g_autoptr(GString) wanted = g_string_new(NULL);
    hf_properties_add(wanted, HF_LITERAL("p"), (hf_value){HF_SHORT, .integer = 255});
    hf_properties_add(wanted, HF_LITERAL("q"), (hf_value){HF_LONG, .integer = UINT32_MAX});
    hf_properties_add(wanted, HF_LITERAL("r"), (hf_value){HF_LONG, .integer = 5});
    hf_properties_add(wanted, HF_LITERAL("s"), (hf_value){HF_STRING, .string = HF_LITERAL("é")});
    hf_properties_add(wanted, HF_LITERAL("t"), (hf_value){HF_STRING, .string = HF_LITERAL("x")});
    assert_bytes(properties, hf_bytes_of(wanted));
}

static void test_times(void)
{
    add(HF_SECTION_HEADER, 3, HF_LITERAL("\x41\x50\xc8\x52\x64"));
    add_expiry(NOW_MS + 500);
    hf_outgoing outgoing = pass();
    g_assert_cmpint(outgoing.ttl_ms, ==, 100);
    g_assert_cmpint(outgoing.message.priority, ==, 9);
    g_assert_false(outgoing.message.non_persistent);

    const int64_t cases[][2] = {
        {NOW_MS + 50, 50}, {1, 1}, {0, 0}, {INT64_MIN, 0}, {INT64_MAX, HF_MAX_DURATION_MS}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        add_expiry(cases[i][0]);
        g_assert_cmpint(pass().ttl_ms, ==, cases[i][1]);
    }
    add_annotation("x-opt-delivery-time", HF_TERM_TIMESTAMP, NOW_MS + 7);
    g_assert_cmpint(pass().delay_ms, ==, 7);
    add_annotation("x-opt-delivery-time", HF_TERM_LONG, INT64_MIN);
    g_assert_cmpint(pass().delay_ms, ==, 0);
}

/* As from a sender that counts in microseconds. AMQP consumers still get what it wrote. */
static void test_creation_time_is_one_that_every_dialect_takes(void)
{
    g_autoptr(GString) term = g_string_new(NULL);
    hf_term_put_scalar(term, HF_TERM_TIMESTAMP, NOW_MS * 1000);
    add_field(HF_AMQP_CREATION_TIME, hf_bytes_of(term));
    g_assert_cmpint(pass().message.timestamp_ms, ==, HF_MAX_TIME_MS);
}

static void test_dead_letter_has_the_cores_expiry(void)
{
    add_expiry(NOW_MS - 5000);
    hf_queued dead = {.message = decode(take_sent()).outgoing.message, .origin = "orders"};
    hf_sections sections = deliver(dead);
    g_assert_cmpint(field(sections.properties, HF_AMQP_EXPIRY).type, ==, HF_TERM_NULL);
    g_assert_cmpint(field(sections.header, 2).type, ==, HF_TERM_NULL);

    dead.expires_ms = NOW_MS + 60000;
    sections = deliver(dead);
    g_assert_cmpuint(field(sections.properties, HF_AMQP_EXPIRY).bits, ==, NOW_MS + 60000);
    g_assert_cmpuint(field(sections.header, 2).bits, ==, 60000);

    add_field(HF_AMQP_EXPIRY, HF_LITERAL("\x55\x01")); /* A long, which a send takes for a time. */
    dead = (hf_queued){.message = decode(take_sent()).outgoing.message, .origin = "orders"};
    g_assert_cmpint(field(deliver(dead).properties, HF_AMQP_EXPIRY).type, ==, HF_TERM_NULL);
}

static void test_error_context_is_the_brokers(void)
{
    hf_bytes bare = HF_LITERAL(APPLICATION "\xc1\x05\x02\xa1\x01n\x41" VALUE "\x40");
    g_autoptr(GString) attempts = g_string_new(NULL);
    hf_attempts_add(attempts, (hf_attempt){1, HF_LITERAL("first")});
    hf_attempts_add(attempts, (hf_attempt){2, HF_LITERAL("second")});
    hf_sections failed = deliver((hf_queued){.message = decode(bare).outgoing.message,
                                             .origin = "in",
                                             .retries = 2,
                                             .attempt_count = 2,
                                             .attempts = hf_bytes_of(attempts)});
    assert_text(failed.application.value.content,
                "\xa1\x01n\x41\xa1\x0dSAPJMSRetries\x54\x02\xa1\x10HoldfastAttempts\x54\x02"
                "\xa1\x0dHoldfastError\xa1\x06second\xa1\x0eHoldfastOrigin\xa1\x02in");
    g_assert_cmpuint(field(failed.header, 4).bits, ==, 2);

    hf_append(sent, hf_bytes_of(delivered));
    hf_message again = decode(take_sent()).outgoing.message;
    g_assert_cmpint(property(again.properties, "n").type, ==, HF_BOOLEAN);
    g_assert_cmpint(property(again.properties, "HoldfastError").type, ==, HF_BINARY);
    hf_sections fresh = deliver((hf_queued){.message = again});
    assert_bytes(hf_after(hf_bytes_of(delivered), fresh.header.encoded.size), bare);
}

static void test_damaged_body_is_not_an_empty_one(void)
{
    hf_message message = decode(HF_LITERAL(VALUE "\xa1\x02hi")).outgoing.message;
    message.body = (hf_bytes){0};
    hf_sections sections = deliver((hf_queued){.message = message, .damaged = true});
    assert_text(sections.body.encoded, VALUE "\x40");
}

static void test_relay_address(void)
{
    add_annotation(HF_JMS_DESTINATION, HF_TERM_BYTE, 3);
    add_field(HF_AMQP_TO, HF_LITERAL("\xa1\x01t"));
    g_assert_cmpint(decode(take_sent()).to.kind, ==, HF_TOPIC);
    add_field(HF_AMQP_TO, HF_LITERAL("\xa1\x0b/topics/x/y"));
    hf_destination to = decode(take_sent()).to;
    g_assert_cmpint(to.kind, ==, HF_TOPIC);
    assert_text(to.name, "x/y");
    g_assert_null(decode(HF_LITERAL(VALUE "\x40")).to.name.data);
}

static void assert_refused(hf_bytes bytes, hf_code code, const char *why)
{
    hf_amqp_incoming incoming;
    hf_err err;
    g_assert_false(hf_amqp_decode(codec, bytes, NOW_MS, &incoming, &err));
    g_assert_cmpint(err.code, ==, code);
    if (!strstr(err.message, why))
        g_error("%s", err.message);
}

static void test_refusals(void)
{
    assert_refused(HF_LITERAL("text"), HF_E_INVALID, "no whole AMQP section at byte 0");
    assert_refused(HF_LITERAL(HEADER "\x45" DATA "\xa0\x02x"), HF_E_INVALID, "at byte 4");
    assert_refused(HF_LITERAL(VALUE "\x40" VALUE "\x40"), HF_E_INVALID, "cannot follow");
    assert_refused(HF_LITERAL(DATA "\xa0\0" SEQUENCE "\x45"), HF_E_INVALID, "cannot follow");
    assert_refused(HF_LITERAL(VALUE "\x40" HEADER "\x45"), HF_E_INVALID, "cannot follow");
    assert_refused(HF_LITERAL(DATA "\x45"), HF_E_INVALID, "another type");
    assert_refused(HF_LITERAL(VALUE "\xc0\x02\x02\x40"), HF_E_INVALID, "malformed");

    g_autoptr(GString) entry = g_string_new("\xa1\x01n");
    hf_term_put_size(entry, HF_TERM_BINARY, HF_MAX_WIRE_BYTES);
    for (size_t i = 0; i < HF_MAX_WIRE_BYTES; i++)
        g_string_append_c(entry, 0);
    add(HF_SECTION_APPLICATION, 2, hf_bytes_of(entry));
    assert_refused(take_sent(), HF_E_TOO_LARGE, "the limit is 131072");
}

static void test_control(void)
{
    hf_amqp_control control;
    hf_err err;
    g_assert_true(hf_amqp_decode_control(HF_LITERAL(VALUE "\0\x53\x31\x45"), &control, &err));
    g_assert_false(control.discharge || control.global);
    g_assert_true(
        hf_amqp_decode_control(HF_LITERAL(HEADER "\x45" VALUE "\0\xa3\x13"
                                                 "amqp:discharge:list\xc0\x05\x02\xa0\x01t\x41"),
                               &control, &err));
    g_assert_true(control.discharge && control.fail);
    assert_text(control.id, "t");
    g_assert_false(hf_amqp_decode_control(HF_LITERAL(VALUE "\0\x53\x32\x45"), &control, &err));
    g_assert_false(hf_amqp_decode_control(HF_LITERAL(VALUE "\x45"), &control, &err));
    g_assert_false(hf_amqp_decode_control(HF_LITERAL(""), &control, &err));
}

/* Whatever is accepted comes out whole: as it came, as a dead letter, and as after an edit. */
static void test_mutations(void)
{
    add(HF_SECTION_HEADER, 3, HF_LITERAL("\x41\x50\x05\x52\x64"));
    add_annotation(HF_JMS_TYPE, HF_TERM_BYTE, HF_JMS_MAP);
    add(HF_SECTION_PROPERTIES, 12,
        HF_LITERAL("\x53\x01\x40\xa1\x01q\xa1\x01s\xa1\x01r\xa0\x01z\xa3\x06text/x\x40"
                   "\x83\0\0\x02\0\0\0\0\0\x83\0\0\0\0\0\0\0\x01\xa1\x01g\x52\x02"));
    add(HF_SECTION_APPLICATION, 4,
        HF_LITERAL("\xa1\x01n\x73\0\0\0x\xa1\x01m\xe0\x07\x02\xa3\x01x\x02yz"));
    hf_append(sent, HF_LITERAL(VALUE "\xc1\x06\x02\xa1\x01n\x54\x07" FOOTER "\xc1\x01\0"));
    hf_bytes seed = take_sent();

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t accepted = 0;
    for (int round = 0; round < 30000; round++) {
        size_t size = round % 8 ? seed.size : (size_t)g_rand_int_range(random, 1, (int)seed.size);
        g_autofree char *bytes = g_memdup2(seed.data, size);
        for (int changes = round % 3; changes >= 0; changes--)
            bytes[g_rand_int(random) % size] = (char)g_rand_int(random);
        hf_amqp_incoming incoming;
        hf_err err;
        if (!hf_amqp_decode(codec, (hf_bytes){bytes, size}, NOW_MS, &incoming, &err) ||
            bytes[2] == HF_SECTION_DELIVERY_ANNOTATIONS)
            continue;
        accepted++;
        hf_message message = pass_bytes((hf_bytes){bytes, size}).message;
        deliver((hf_queued){.message = message, .origin = "in"});
        message.wire_format = HF_WIRE_NONE;
        deliver((hf_queued){.message = message});
    }
    g_assert_cmpuint(accepted, >, 1000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    codec = hf_amqp_codec_new();
    sent = g_string_new(NULL);
    delivered = g_string_new(NULL);
    g_test_add_func("/amqp-message/bodies", test_bodies);
    g_test_add_func("/amqp-message/borrowed-body", test_body_is_borrowed);
    g_test_add_func("/amqp-message/data-sections", test_any_number_of_data_sections);
    g_test_add_func("/amqp-message/ids", test_ids);
    g_test_add_func("/amqp-message/long-text", test_long_text_is_cut_between_characters);
    g_test_add_func("/amqp-message/property-types", test_property_types_that_jms_lacks);
    g_test_add_func("/amqp-message/times", test_times);
    g_test_add_func("/amqp-message/creation-time",
                    test_creation_time_is_one_that_every_dialect_takes);
    g_test_add_func("/amqp-message/dead-letter-expiry", test_dead_letter_has_the_cores_expiry);
    g_test_add_func("/amqp-message/error-context", test_error_context_is_the_brokers);
    g_test_add_func("/amqp-message/damaged-body", test_damaged_body_is_not_an_empty_one);
    g_test_add_func("/amqp-message/relay-address", test_relay_address);
    g_test_add_func("/amqp-message/refusals", test_refusals);
    g_test_add_func("/amqp-message/control", test_control);
    g_test_add_func("/amqp-message/mutations", test_mutations);
    return g_test_run();
}
