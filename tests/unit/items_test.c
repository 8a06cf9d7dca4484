/* The bodies of maps and streams, and the type encoding under them. */
#include "core/items.h"

static const hf_value values[] = {
    {HF_NULL, .integer = 0},           {HF_BOOLEAN, .boolean = true},
    {HF_BOOLEAN, .boolean = false},    {HF_BYTE, .integer = -128},
    {HF_SHORT, .integer = -32768},     {HF_INT, .integer = -128},
    {HF_INT, .integer = 128},          {HF_INT, .integer = INT32_MIN},
    {HF_LONG, .integer = 127},         {HF_LONG, .integer = -129},
    {HF_LONG, .integer = INT64_MIN},   {HF_FLOAT, .real = 0.1F},
    {HF_DOUBLE, .real = 0.1},          {HF_CHAR, .integer = 0x1f600},
    {HF_STRING, .string = {"é\0", 3}}, {HF_BINARY, .string = {"\xff", 1}},
};

static void assert_same(hf_value got, hf_value wanted)
{
    g_assert_cmpint(got.type, ==, wanted.type);
    if (got.type == HF_STRING || got.type == HF_BINARY)
        g_assert_true(hf_bytes_equal(got.string, wanted.string));
    else if (got.type == HF_BOOLEAN)
        g_assert_true(got.boolean == wanted.boolean);
    else if (hf_is_real(got))
        g_assert_cmpfloat(got.real, ==, wanted.real);
    else
        g_assert_cmpint(got.integer, ==, wanted.integer);
}

/* The counts cross the size at which a container takes its wide form. */
static void test_round_trip(void)
{
    for (hf_body_kind kind = HF_BODY_MAP; kind <= HF_BODY_STREAM; kind++) {
        for (size_t count = 0; count < 100; count++) {
            g_autoptr(GString) out = g_string_new("before");
            hf_items_writer writer = hf_items_begin(out, kind);
            for (size_t i = 0; i < count; i++)
                hf_items_add(&writer, (hf_bytes){&(char){(char)i}, 1},
                             values[i % G_N_ELEMENTS(values)]);
            hf_items_end(&writer);

            hf_bytes body = hf_after(hf_bytes_of(out), strlen("before"));
            hf_err err;
            g_assert_true(hf_items_check(kind, body, &err));
            hf_items items = hf_items_open(kind, body);
            size_t read = 0;
            hf_bytes name;
            for (hf_value value; hf_items_next(&items, &name, &value); read++) {
                assert_same(value, values[read % G_N_ELEMENTS(values)]);
                g_assert_true(kind == HF_BODY_MAP ? name.data[0] == (char)read : !name.data);
            }
            g_assert_cmpuint(read, ==, count);
            while (body.size-- > 0)
                g_assert_false(hf_items_check(kind, body, &err));
        }
    }
}

static void test_encoding_is_amqp(void)
{
    g_autoptr(GString) out = g_string_new(NULL);
    hf_items_writer writer = hf_items_begin(out, HF_BODY_MAP);
    hf_items_add(&writer, HF_LITERAL("n"), (hf_value){HF_INT, .integer = -2});
    hf_items_add(&writer, HF_LITERAL("x"), (hf_value){HF_FLOAT, .real = 1});
    hf_items_end(&writer);
    g_assert_true(hf_bytes_equal(
        hf_bytes_of(out), HF_LITERAL("\xc1\x0e\x04\xa1\x01n\x54\xfe\xa1\x01x\x72\x3f\x80\0\0")));
}

static void assert_refused(hf_body_kind kind, hf_bytes body, const char *why)
{
    hf_err err;
    g_assert_false(hf_items_check(kind, body, &err));
    g_assert_cmpstr(err.message, ==, why);
}

static void test_refusals(void)
{
    assert_refused(HF_BODY_MAP, HF_LITERAL("\x45"), "the body is not an encoded map");
    assert_refused(HF_BODY_STREAM, HF_LITERAL("\x45\x40"), "the body is not an encoded stream");
    assert_refused(HF_BODY_MAP, HF_LITERAL("\xc1\x09\x04\xa1\x01n\x40\xa1\x01n\x41"),
                   "the map has 'n' twice");
    assert_refused(HF_BODY_MAP, HF_LITERAL("\xc1\x03\x02\x41\x40"),
                   "item 0 of the map is not a plain value");
    assert_refused(HF_BODY_STREAM, HF_LITERAL("\xc0\x03\x02\x40\x45"),
                   "item 1 of the stream is not a plain value");
    assert_refused(HF_BODY_STREAM, HF_LITERAL("\xc0\x04\x01\xa1\x01\xff"),
                   "item 0 of the stream must be Unicode text");
    assert_refused(HF_BODY_STREAM, HF_LITERAL("\xc0\x03\x01\x40\x40"),
                   "the stream has more than its 1 items");

    g_autoptr(GString) out = g_string_new(NULL);
    hf_items_writer writer = hf_items_begin(out, HF_BODY_STREAM);
    for (size_t i = 0; i <= HF_MAX_ITEMS; i++)
        hf_items_add(&writer, (hf_bytes){0}, values[0]);
    hf_items_end(&writer);
    assert_refused(HF_BODY_STREAM, hf_bytes_of(out),
                   "a stream can have at most 1000000 items, not 1000001");
}

static bool is_well_formed(hf_bytes bytes)
{
    hf_reader in = {.rest = bytes};
    return hf_term_check(hf_term_get(&in)) && hf_reader_finished(&in);
}

static void test_nesting(void)
{
    g_assert_true(is_well_formed(HF_LITERAL("\xe0\x07\x02\xa3\x01x\x02yz")));
    g_assert_false(is_well_formed(HF_LITERAL("\xe0\x07\x03\xa3\x01x\x02yz")));
    g_assert_true(is_well_formed(HF_LITERAL("\xe0\x06\x02\x00\x44\x50\x01\x02")));
    g_assert_true(is_well_formed(HF_LITERAL("\xf0\0\0\0\x05\xff\xff\xff\xff\x40")));
    g_assert_true(is_well_formed(HF_LITERAL("\x00\x44\x00\x44\x45")));
    g_assert_false(is_well_formed(HF_LITERAL("\xc1\x02\x01\x40")));

    g_autoptr(GString) nested = g_string_new("\x45");
    for (int depth = 1; depth <= HF_MAX_TERM_DEPTH + 1; depth++) {
        g_autoptr(GString) inner = nested;
        nested = g_string_new(NULL);
        size_t opened = hf_term_open(nested, HF_TERM_LIST);
        hf_append(nested, hf_bytes_of(inner));
        hf_term_close(nested, opened, 1);
        g_assert_true(is_well_formed(hf_bytes_of(nested)) == (depth <= HF_MAX_TERM_DEPTH));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/items/round-trip", test_round_trip);
    g_test_add_func("/items/encoding", test_encoding_is_amqp);
    g_test_add_func("/items/refusals", test_refusals);
    g_test_add_func("/items/nesting", test_nesting);
    return g_test_run();
}
