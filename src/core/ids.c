#include "core/ids.h"

#include "base/text.h"

#include <sodium.h>

enum { BINARY_BYTES = 24, TENANT_AT = 4, TENANT_BYTES = 12, ID_AT = TENANT_AT + TENANT_BYTES };

static hf_binary_id spell(const uint8_t bytes[BINARY_BYTES])
{
    hf_binary_id id = {"ID:"};
    hf_put_hex(id.text + HF_BINARY_ID_PREFIX, (hf_bytes){(const char *)bytes, BINARY_BYTES});
    return id;
}

static bool read_binary(hf_bytes text, uint8_t bytes[BINARY_BYTES])
{
    return text.size == HF_BINARY_ID_LENGTH && hf_has_prefix(text, HF_LITERAL("ID:")) &&
           sodium_hex2bin(bytes, BINARY_BYTES, text.data + HF_BINARY_ID_PREFIX, 2 * BINARY_BYTES,
                          NULL, NULL, NULL) == 0;
}

static void make(const char *tenant, uint64_t id, uint8_t bytes[BINARY_BYTES])
{
    uint64_t big_endian = GUINT64_TO_BE(id);
    memcpy(bytes, "AMQ             ", ID_AT);
    memcpy(bytes + TENANT_AT, tenant, strnlen(tenant, TENANT_BYTES));
    memcpy(bytes + ID_AT, &big_endian, sizeof big_endian);
}

hf_binary_id hf_made_message_id(const char *tenant, uint64_t id)
{
    uint8_t bytes[BINARY_BYTES];
    make(tenant, id, bytes);
    return spell(bytes);
}

bool hf_parse_made_message_id(const char *tenant, hf_bytes text, uint64_t *id)
{
    uint8_t given[BINARY_BYTES];
    uint8_t made[BINARY_BYTES];
    make(tenant, 0, made);
    if (!read_binary(text, given) || memcmp(given, made, ID_AT) != 0)
        return false;
    memcpy(id, given + ID_AT, sizeof *id);
    *id = GUINT64_FROM_BE(*id);
    return true;
}

hf_bytes hf_message_id(const hf_queued *queued, hf_binary_id *space)
{
    if (queued->message.message_id.size > 0)
        return queued->message.message_id;
    *space = hf_made_message_id(queued->tenant, queued->id);
    return (hf_bytes){space->text, HF_BINARY_ID_LENGTH};
}

bool hf_is_binary_id(hf_bytes text)
{
    uint8_t bytes[BINARY_BYTES];
    return read_binary(text, bytes);
}

hf_binary_id hf_binary_correlation_id(hf_bytes correlation_id)
{
    uint8_t bytes[BINARY_BYTES];
    if (!read_binary(correlation_id, bytes)) {
        for (size_t i = 0; i < BINARY_BYTES; i++)
            bytes[i] = i < correlation_id.size ? (uint8_t)correlation_id.data[i] : 0;
    }
    return spell(bytes);
}
