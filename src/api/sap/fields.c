#include "api/sap/fields.h"

#include "base/text.h"

hf_sap_fields hf_sap_fields_of(const hf_message *message)
{
    hf_sap_fields fields = {.correlation_id = message->correlation_id};
    const struct {
        hf_bytes name, *field;
    } sources[] = {
        {HF_LITERAL(HF_SAP_SENDER), &fields.sender},
        {HF_LITERAL(HF_SAP_RECEIVER), &fields.receiver},
        {HF_LITERAL(HF_SAP_MESSAGE_TYPE), &fields.message_type},
        {HF_LITERAL(HF_SAP_APPLICATION_ID), &fields.application_id},
        {HF_LITERAL(HF_SAP_CORRELATION_ID), &fields.correlation_id},
        {HF_LITERAL(HF_SAP_CUSTOM_STATUS), &fields.custom_status},
    };
    hf_bytes rest = message->properties;
    hf_bytes name;
    hf_value value;
    while (hf_properties_next(&rest, &name, &value))
        for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
            if (value.type == HF_STRING && hf_bytes_equal(name, sources[i].name))
                *sources[i].field = value.string;
    return fields;
}

hf_bytes hf_sap_format_log_id(uint64_t id, char out[HF_SAP_LOG_ID_SIZE])
{
    hf_format_hex64(id, out);
    return (hf_bytes){out, HF_HEX64_LENGTH};
}

bool hf_sap_parse_log_id(hf_bytes text, uint64_t *id)
{
    return text.size == HF_HEX64_LENGTH && hf_parse_hex64(text.data, id);
}
