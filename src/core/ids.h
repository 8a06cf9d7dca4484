/* ids.h: the spellings of message and correlation ids.
 * The binary form is "ID:" and 48 lower-case hex digits, the only one that IBM MQ can carry. */
#pragma once

#include "core/message.h"

enum { HF_BINARY_ID_PREFIX = 3, HF_BINARY_ID_LENGTH = HF_BINARY_ID_PREFIX + 48 };

typedef struct {
    char text[HF_BINARY_ID_LENGTH + 1];
} hf_binary_id;

/* Names that a selector can use beside JMS's own. */
#define HF_FIELD_ID "HoldfastId"
#define HF_FIELD_POSITION "HoldfastPosition"
#define HF_FIELD_ATTEMPTS "HoldfastAttempts"
#define HF_FIELD_ERROR "HoldfastError" /* Of the latest attempt. */
#define HF_FIELD_ORIGIN "HoldfastOrigin"
#define HF_FIELD_ENTRY_KEY "HoldfastEntryKey"
#define HF_FIELD_BINARY_CORRELATION_ID "HoldfastBinaryCorrelationID"

/* The message id made from a queued copy's id: "AMQ ", the tenant's name in 12 bytes, and id. */
hf_binary_id hf_made_message_id(const char *tenant, uint64_t id);
/* The reverse; false if text is not an id made for tenant. Hex digits may have either case. */
bool hf_parse_made_message_id(const char *tenant, hf_bytes text, uint64_t *id);

/* The JMSMessageID: the sender's, else the made one, which is kept in space. */
hf_bytes hf_message_id(const hf_queued *queued, hf_binary_id *space);

/* Whether text is "ID:" and 48 hex digits of either case. */
bool hf_is_binary_id(hf_bytes text);
/* A correlation id in the binary form: itself if it has that form, else its first 24 bytes. */
hf_binary_id hf_binary_correlation_id(hf_bytes correlation_id);
