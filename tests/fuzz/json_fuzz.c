/* JSON, and the native API's messages, policies and listeners in it. */
#include "api/native/draft.h"
#include "base/text.h"
#include "fuzz/fuzz.h"

static json_object *parse(hf_bytes input)
{
    hf_err err = {0};
    json_object *object = hf_json_parse_object(input, &err);
    fuzz_outcome(object, &err);
    return object;
}

static void read_object(hf_bytes input)
{
    g_autoptr(json_object) object = parse(input);
    if (!object)
        return;
    g_assert_true(hf_is_utf8(hf_json_text(object)));
    g_autoptr(json_object) again = parse(hf_json_text(object));
    g_assert_true(json_object_equal(again, object));
}

static void read_message(hf_bytes input)
{
    hf_draft draft = {.json = parse(input)};
    hf_err err = {0};
    hf_draft_reserve(&draft, 1);
    if (fuzz_outcome(hf_draft_read(&draft, 0, draft.json, HF_FOR_SENDING, &err), &err)) {
        hf_draft_count_from(&draft, FUZZ_NOW_MS);
        fuzz_cross_dialects(&draft.messages[0].message);
    }
    hf_draft_clear(&draft);
}

/* A policy is stored as its JSON, so one that did not read back would stop its tenant. */
static void read_policy(hf_bytes input)
{
    g_autoptr(json_object) changes = parse(input);
    for (hf_kind kind = HF_QUEUE; changes && kind < HF_KIND_COUNT; kind++) {
        hf_policy policy = hf_policy_default(kind, "orders");
        hf_policy again = policy;
        hf_err err = {0};
        if (!fuzz_outcome(hf_policy_update(&policy, changes, &err), &err))
            continue;
        g_assert_cmpint(hf_policy_retry_delay_ms(&policy, UINT32_MAX, 0.99), >=, 0);
        fuzz_require(hf_policy_check(&policy, &err), &err);
        g_autoptr(GString) written = g_string_new(NULL);
        hf_policy_write(written, NULL, &policy, NULL);
        g_autoptr(json_object) stored = parse(hf_bytes_of(written));
        fuzz_require(stored && hf_policy_update(&again, stored, &err), &err);
        g_autoptr(GString) written_again = g_string_new(NULL);
        hf_policy_write(written_again, NULL, &again, NULL);
        g_assert_cmpstr(written_again->str, ==, written->str);
        g_assert_true(hf_policy_equal(&policy, &again));
    }
}

static void read_listener(hf_bytes input)
{
    g_autoptr(json_object) fields = parse(input);
    if (fields)
        fuzz_define_listener(fields);
}

fuzz_parser *const fuzz_parsers[] = {read_object, read_message, read_policy, read_listener, NULL};
