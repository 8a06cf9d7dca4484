/* message.h: a message in the native API's JSON, in both directions. */
#pragma once

#include "access/user.h"
#include "base/json.h"
#include "core/lease.h"

/* The names in hf_body_kind_name, and "queue" or "topic". The error calls the value what. */
bool hf_native_read_body_kind(hf_bytes name, const char *what, hf_body_kind *kind, hf_err *err);
bool hf_native_read_reply_kind(hf_bytes name, const char *what, hf_kind *kind, hf_err *err);

/* Parts of a message's JSON, beside the hf_detail bits for its body and its attempts. */
enum {
    HF_NATIVE_WITH_DESTINATION = 1 << 8, /* `queue` or `store`. */
    HF_NATIVE_AS_ENTRY = 1 << 9,         /* `key` is the entry's, and JMSXGroupID is `groupKey`. */
};

/* Writes queued as one object, with those parts, as user may see it. receipt may be NULL. */
void hf_native_write_message(GString *out, const hf_user *user, const hf_queued *queued,
                             unsigned parts, const hf_receipt *receipt);
void hf_native_write_receipt(GString *out, const char *name, hf_receipt receipt);
