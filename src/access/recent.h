/* recent.h: a bounded map from bytes to a number, which forgets what was used least recently.
 * It keeps only a keyed hash of each key, so keys may be long, or chosen by an attacker. */
#pragma once

#include "base/bytes.h"
#include "base/runtime.h"

/* A struct without padding, as a key. */
#define HF_KEY(pointer) ((hf_bytes){(const char *)(pointer), sizeof *(pointer)})

typedef struct hf_recent hf_recent;

hf_recent *hf_recent_new(hf_runtime *runtime, size_t capacity);
void hf_recent_free(hf_recent *recent);

/* 0 for a key that is not there. Counts as a use. */
int64_t hf_recent_get(hf_recent *recent, hf_bytes key);
void hf_recent_set(hf_recent *recent, hf_bytes key, int64_t value);
