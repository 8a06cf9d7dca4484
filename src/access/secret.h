/* secret.h: random values, and their stored form in hex. */
#pragma once

#include "base/json.h"
#include "base/runtime.h"

enum { HF_RANDOM_TEXT_BYTES = 16, HF_RANDOM_TEXT_SIZE = 2 * HF_RANDOM_TEXT_BYTES + 1 };

/* 128 random bits as hex digits. Returns out. */
const char *hf_random_text(hf_runtime *runtime, char out[HF_RANDOM_TEXT_SIZE]);

/* name must outlive object. */
void hf_json_add_hex(json_object *object, const char *name, const uint8_t *value, size_t size);
/* Reads what hf_json_add_hex stored. */
void hf_json_get_hex(json_object *object, const char *name, uint8_t *value, size_t size);
