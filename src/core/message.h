/* message.h: a message as every dialect sees it. All bytes are borrowed. */
#pragma once

#include "base/error.h"
#include "core/value.h"

enum {
    HF_PRIORITY_COUNT = 10,
    HF_DEFAULT_PRIORITY = 4,
    HF_MAX_HEADER_BYTES = 1024,        /* Each text header. */
    HF_MAX_ENVELOPE_BYTES = 64 * 1024, /* Headers and properties together. */
    HF_MAX_PROPERTIES = 1000,
    HF_DEFAULT_BODY_LIMIT = 16 * 1024 * 1024,
    HF_MAX_BODY_BYTES = 100 * 1024 * 1024,
};

/* The numbers are stored. */
typedef enum {
    HF_BODY_NONE,
    HF_BODY_TEXT, /* UTF-8. */
    HF_BODY_BYTES,
    HF_BODY_MAP,
    HF_BODY_STREAM,
    HF_BODY_OBJECT
} hf_body_kind;

/* What the sender wrote; it never changes. Text headers are UTF-8, and absent if empty. */
typedef struct {
    hf_body_kind kind;
    uint8_t priority;
    bool non_persistent;  /* Only a mark: every message is stored. */
    int64_t timestamp_ms; /* When sending, 0 means now. */
    hf_bytes message_id;  /* The sender's own JMSMessageID. */
    hf_bytes correlation_id;
    hf_bytes key; /* JMSXGroupID. */
    hf_bytes type;
    hf_bytes reply_to;
    hf_bytes content_type;
    hf_bytes properties; /* Built by hf_properties_add. */
    hf_bytes body;
} hf_message;

/* "none", "text", "bytes" and so on. */
const char *hf_body_kind_name(hf_body_kind kind);

/* Adds a property to an encoded list, which starts empty. A send checks names and limits. */
void hf_properties_add(GString *properties, hf_bytes name, hf_value value);
/* Takes the next property off the front of *properties; false at the end. */
bool hf_properties_next(hf_bytes *properties, hf_bytes *name, hf_value *value);

typedef enum { HF_READY, HF_DELAYED, HF_LEASED, HF_STATE_COUNT } hf_state;

/* "ready", "delayed" or "leased". */
const char *hf_state_name(hf_state state);

/* A message with its place in a queue. Valid only during the callback that it is passed to. */
typedef struct {
    uint64_t id;
    const char *tenant;
    const char *queue;
    const char *origin; /* Of a dead letter: the queue that it failed in. Otherwise NULL. */
    hf_state state;
    int64_t due_ms;     /* When the delay or the lease ends; 0 if neither will. */
    int64_t expires_ms; /* 0 for never. */
    uint32_t retries;   /* Failed attempts. */
    uint32_t crashes;   /* Counted deliveries that ended with no verdict. */
    bool redelivered;   /* A consumer may have seen it before. */
    bool damaged;       /* What was asked for could not be read back, and is absent. */
    size_t body_size;   /* Known even where the body was not asked for. */
    hf_message message;
    hf_bytes attempts; /* For hf_attempts_next. */
} hf_queued;

typedef struct {
    int64_t at_ms;
    hf_bytes error;
} hf_attempt;

void hf_attempts_add(GString *attempts, hf_attempt attempt);
/* Takes the oldest failed attempt off the front of *attempts; false at the end. */
bool hf_attempts_next(hf_bytes *attempts, hf_attempt *attempt);
