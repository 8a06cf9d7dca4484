/* signature.h: the id, the time and the signature of a push, by Standard Webhooks. No I/O. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { HF_WEBHOOK_ID_SIZE = 80 };

/* What a receiver knows a message by, through all retries, moves and replays. Returns out. */
const char *hf_webhook_id(const char *tenant, uint64_t id, char out[HF_WEBHOOK_ID_SIZE]);

/* The key that a Standard Webhooks secret stands for. The caller owns the result. */
GBytes *hf_signing_key(const char *secret, hf_err *err);
/* Idempotency-Key and the headers of Standard Webhooks, with a signature unless key is NULL. */
void hf_add_webhook_headers(GString *headers, const char *id, int64_t now_ms, hf_bytes body,
                            GBytes *key);
