#include "access/secret.h"

#include <sodium.h>

const char *hf_random_text(hf_runtime *runtime, char out[HF_RANDOM_TEXT_SIZE])
{
    uint8_t value[HF_RANDOM_TEXT_BYTES];
    hf_random(runtime, value, sizeof value);
    sodium_bin2hex(out, HF_RANDOM_TEXT_SIZE, value, sizeof value);
    sodium_memzero(value, sizeof value);
    return out;
}

void hf_json_add_hex(json_object *object, const char *name, const uint8_t *value, size_t size)
{
    char *digits = g_malloc(2 * size + 1);
    sodium_bin2hex(digits, 2 * size + 1, value, size);
    hf_json_add(object, name, json_object_new_string(digits));
    g_free(digits);
}

void hf_json_get_hex(json_object *object, const char *name, uint8_t *value, size_t size)
{
    hf_bytes digits = hf_json_bytes(json_object_object_get(object, name));
    HF_ASSERT(digits.size == 2 * size);
    int status = sodium_hex2bin(value, size, digits.data, digits.size, NULL, NULL, NULL);
    HF_ASSERT(status == 0);
}
