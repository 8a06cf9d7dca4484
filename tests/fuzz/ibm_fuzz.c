/* IBM MQ: the header ibm-mq-usr, correlation ids, and MQSC as text and as JSON. */
#include "api/ibm/ids.h"
#include "api/ibm/mqsc_syntax.h"
#include "api/ibm/properties.h"
#include "fuzz/fuzz.h"

static void read_properties(hf_bytes input)
{
    g_autoptr(GString) properties = g_string_new(NULL);
    hf_err err = {0};
    if (!fuzz_outcome(hf_ibm_parse_properties(input, properties, &err), &err))
        return;
    g_autoptr(GString) header = g_string_new(NULL);
    g_assert_cmpuint(hf_ibm_format_properties(hf_bytes_of(properties), header), ==, 0);
    fuzz_cross_dialects(&(hf_message){.properties = hf_bytes_of(properties)});
}

/* An id that is shown is taken back, and is then shown the same. */
static void read_correlation_id(hf_bytes input)
{
    for (hf_ibm_version version = HF_IBM_V1; version <= HF_IBM_V3; version++) {
        hf_binary_id space[4];
        hf_bytes stored;
        hf_err err = {0};
        if (!fuzz_outcome(
                hf_ibm_parse_correlation_id(version, input, "id", &space[0], &stored, &err), &err))
            continue;
        hf_bytes shown = hf_ibm_show_correlation_id(version, stored, &space[1]);
        if (!shown.data)
            continue;
        fuzz_require(hf_ibm_parse_correlation_id(version, shown, "id", &space[2], &stored, &err),
                     &err);
        hf_bytes again = hf_ibm_show_correlation_id(version, stored, &space[3]);
        fuzz_assert_bytes(again, shown);
    }
}

static void check_parameter(const hf_mqsc_parameter *parameter)
{
    g_assert_true(g_utf8_validate(parameter->keyword, -1, NULL));
    g_assert_null(strpbrk(parameter->keyword, G_CSET_a_2_z));
    g_assert_true(!parameter->value || g_utf8_validate(parameter->value, -1, NULL));
}

static void check_command(const hf_mqsc_command *command)
{
    check_parameter(&command->verb);
    check_parameter(&command->object);
    if (command->where.keyword) {
        check_parameter(&command->where);
        g_assert_nonnull(command->comparison);
    }
    for (size_t i = 0; i < command->count; i++) {
        const hf_mqsc_parameter *parameter = &command->parameters[i];
        check_parameter(parameter);
        g_assert_true(hf_mqsc_find(command, parameter->keyword) == parameter);
    }
}

static void read_command(hf_bytes input)
{
    hf_err err = {0};
    g_autoptr(hf_mqsc_command) command = hf_mqsc_parse(input, &err);
    if (fuzz_outcome(command, &err))
        check_command(command);
}

static void read_json_command(hf_bytes input)
{
    hf_err err = {0};
    g_autoptr(json_object) request = hf_json_parse_object(input, &err);
    g_autoptr(hf_mqsc_command) command = request ? hf_mqsc_from_json(request, &err) : NULL;
    if (fuzz_outcome(command, &err))
        check_command(command);
}

fuzz_parser *const fuzz_parsers[] = {read_properties, read_correlation_id, read_command,
                                     read_json_command, NULL};
