/* draft.h: messages that a request gives as JSON. */
#pragma once

#include "base/json.h"
#include "core/send.h"

/* What a draft's message says beside its hf_outgoing. */
typedef struct {
    bool has_kind;              /* Its kind was given, and is not merely implied by its body. */
    int64_t due_ms, expires_ms; /* Unless 0, these stand for its delay and its time to live. */
    hf_bytes entry_key;
    size_t line; /* In an import. */
} hf_draft_note;

/* Starts zeroed. */
typedef struct {
    hf_outgoing *messages;
    hf_draft_note *notes; /* One for each. */
    size_t count;
    json_object *json;  /* The messages point into this */
    GPtrArray *buffers; /* and into these. */
} hf_draft;

typedef enum { HF_FOR_SENDING, HF_FOR_EDITING } hf_draft_use;

/* Makes room for count messages. */
void hf_draft_reserve(hf_draft *draft, size_t count);
/* Reads fields, a part of draft's json, as the message at index. Bytes that it does not give, the
 * body too, stay absent. */
bool hf_draft_read(hf_draft *draft, size_t index, json_object *fields, hf_draft_use use,
                   hf_err *err);
/* Works out the delays and times to live of the messages that gave a time instead. */
void hf_draft_count_from(hf_draft *draft, int64_t now_ms);
void hf_draft_clear(hf_draft *draft);
