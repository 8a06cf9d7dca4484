/* HTTP requests, and the native API's messages that are a raw body with headers. */
#include "api/native/headers.h"
#include "fuzz/fuzz.h"
#include "http/exchange.h"
#include "http/origin.h"

static void assert_same_request(const hf_call *got, const hf_call *wanted)
{
    g_assert_cmpint(hf_call_method(got), ==, hf_call_method(wanted));
    g_assert_cmpint(got->request.keep_alive, ==, wanted->request.keep_alive);
    fuzz_assert_bytes(hf_request_target(&got->request), hf_request_target(&wanted->request));
    fuzz_assert_bytes(hf_call_body(got), hf_call_body(wanted));
    size_t count = 0, wanted_count = 0;
    const hf_field *headers = hf_call_headers(got, &count);
    const hf_field *wanted_headers = hf_call_headers(wanted, &wanted_count);
    g_assert_cmpuint(count, ==, wanted_count);
    for (size_t i = 0; i < count; i++) {
        fuzz_assert_bytes(headers[i].name, wanted_headers[i].name);
        fuzz_assert_bytes(headers[i].value, wanted_headers[i].value);
    }
}

static bool is_one_line(hf_bytes text)
{
    return !memchr(text.data, '\r', text.size) && !memchr(text.data, '\n', text.size) &&
           !memchr(text.data, '\0', text.size);
}

/* How the network cuts a request into pieces changes nothing. */
static void read_request(hf_bytes input)
{
    g_autoptr(hf_call) whole = fuzz_call_new();
    g_autoptr(hf_call) trickled = fuzz_call_new();
    bool valid = fuzz_call_read(whole, input, input.size);
    g_assert_cmpint(fuzz_call_read(trickled, input, 1 + input.size % 7), ==, valid);
    if (!valid)
        return;
    assert_same_request(trickled, whole);

    g_assert_true(is_one_line(hf_request_target(&whole->request)));
    size_t count = 0;
    const hf_field *headers = hf_call_headers(whole, &count);
    for (size_t i = 0; i < count; i++)
        g_assert_true(is_one_line(headers[i].name) && is_one_line(headers[i].value));

    static const char *const allowed[] = {"https://shop.example", NULL};
    hf_bytes guest = {0};
    hf_err err = {0};
    if (fuzz_outcome(hf_origin_check(&whole->request, false, allowed, &guest, &err), &err))
        g_assert_true(!guest.data || hf_equal_ignoring_case(guest, hf_text(allowed[0])));
    hf_bytes cookie = hf_call_cookie(whole, "token");
    g_assert_true(!cookie.data || is_one_line(cookie));
}

static void read_send(hf_bytes input)
{
    g_autoptr(hf_call) call = fuzz_call_new();
    g_autoptr(GString) space = NULL;
    hf_outgoing outgoing;
    hf_err err = {0};
    if (fuzz_call_read(call, input, input.size) &&
        fuzz_outcome(hf_native_read_outgoing(call, &outgoing, &space, &err), &err))
        fuzz_cross_dialects(&outgoing.message);
}

fuzz_parser *const fuzz_parsers[] = {read_request, read_send, NULL};
