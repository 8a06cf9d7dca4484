/* request.h: the headers of a push, as lines that are each ended by a NUL. No I/O. */
#pragma once

#include "core/message.h"

/* A control character in value goes as %XX, so that no value can end its line. */
void hf_add_header(GString *headers, hf_bytes name, hf_bytes value);

/* All of first, and those of second whose names are not among them. The caller owns the result. */
GString *hf_join_headers(hf_bytes first, hf_bytes second);

enum { HF_WEBHOOK_ID_SIZE = 80 };

/* What a receiver knows a message by, through all retries, moves and replays. Returns out. */
const char *hf_webhook_id(const char *tenant, uint64_t id, char out[HF_WEBHOOK_ID_SIZE]);

/* The Holdfast-* headers. */
void hf_add_message_headers(GString *headers, const hf_queued *queued);

/* The key that a Standard Webhooks secret stands for. The caller owns the result. */
GBytes *hf_signing_key(const char *secret, hf_err *err);
/* Idempotency-Key and the headers of Standard Webhooks, with a signature unless key is NULL. */
void hf_add_webhook_headers(GString *headers, const char *id, int64_t now_ms, hf_bytes body,
                            GBytes *key);
