#include "fuzz/fuzz.h"
#include "push/definition.h"

static hf_listener_definition *define(json_object *fields, hf_err *err)
{
    static const hf_push_format *const formats[] = {NULL};
    return hf_listener_definition_new(HF_LITERAL("l"), NULL, fields, formats, err);
}

void fuzz_define_listener(json_object *fields)
{
    hf_err err = {0};
    g_autoptr(hf_listener_definition) definition = define(fields, &err);
    if (!fuzz_outcome(definition, &err))
        return;
    g_autoptr(json_object) stored = hf_json_parse_object(hf_json_text(definition->fields), &err);
    fuzz_require(stored, &err);
    g_autoptr(hf_listener_definition) again = define(stored, &err);
    fuzz_require(again, &err);
    g_autoptr(json_object) shown = hf_listener_definition_show(definition);
    g_autoptr(json_object) shown_again = hf_listener_definition_show(again);
    g_assert_cmpstr(hf_json_text(shown_again).data, ==, hf_json_text(shown).data);
}
