/* request.h: one OData request, from its resolved path to its reply. It lives as long as its call.
 *
 * A read handler writes rows, at once or over many turns of the loop, and then finishes. Whether
 * they become a feed, an entry or a count, in JSON or in Atom, is not its concern. */
#pragma once

#include "api/sap/model.h"

typedef struct {
    const hf_sap_entity *entity;
    /* Decoded, in the order of the entity's properties, and followed by a NUL. Absent if the path
     * gives none. */
    hf_bytes keys[HF_SAP_MAX_KEYS];
} hf_sap_step;

typedef struct hf_sap_writer hf_sap_writer;

struct hf_sap_request {
    hf_call *call;
    hf_sap_step target;
    hf_sap_step parent; /* Where a link was followed from; else it has no entity. */
    bool single;        /* The target has keys, or its link is to one. */
    bool counting;      /* The path ends in $count. */

    /* Each is zeroed unless it is given and among the entity's options. */
    hf_bytes filter, orderby, skiptoken;
    bool has_top;
    int64_t top, skip;
    bool inline_count;

    GStringChunk *texts; /* For any text that has to last as long as the request. */

    /* The frame's. */
    GSList *attachments;
    hf_sap_writer *writer;
};

/* A query parameter, in any letter case. Absent if it is empty. */
hf_bytes hf_sap_query(const hf_call *call, const char *name);
/* Leaves *flag as it is unless the parameter is given. */
bool hf_sap_query_flag(const hf_call *call, const char *name, bool *flag, hf_err *err);

/* Each step of a handler may give the request some state. When the call is over, release stops
 * whatever would reply, and frees it. */
void hf_sap_attach(hf_sap_request *request, void *state, void (*release)(void *state));
/* The state that was attached with release, which there must be. */
void *hf_sap_state_of(const hf_sap_request *request, void (*release)(void *state));

/* The values of a row. Absent text, and a time of 0, are null. */

static inline hf_value hf_sap_text(hf_bytes text)
{
    return (hf_value){.type = text.data ? HF_STRING : HF_NULL, .string = text};
}

static inline hf_value hf_sap_number(int64_t number)
{
    return (hf_value){.type = HF_LONG, .integer = number};
}

static inline hf_value hf_sap_time(int64_t epoch_ms)
{
    return (hf_value){.type = epoch_ms ? HF_LONG : HF_NULL, .integer = epoch_ms};
}

static inline hf_value hf_sap_flag(bool flag)
{
    return (hf_value){.type = HF_BOOLEAN, .boolean = flag};
}

/* row has a value for each property of the target, in order. When counting, it only counts. It
 * calls nothing in the core but what an expanded link does. */
void hf_sap_write_row(hf_sap_request *request, const hf_value *row);
/* Counts bytes as what the request's rows take, unless it has counted more. It is for a handler
 * that keeps rows before it writes them. */
void hf_sap_hold_rows(hf_sap_request *request, size_t bytes);
/* False once the rows take too much. No more are written, and finishing refuses the call. */
bool hf_sap_has_room(const hf_sap_request *request);
/* The rows written so far. */
size_t hf_sap_row_count(const hf_sap_request *request);
/* The answer to $count or $inlinecount, where that is not the number of rows written. */
void hf_sap_set_count(hf_sap_request *request, uint64_t count);
/* Has the feed link to a next page: the same request with this $skiptoken and no $skip, and with
 * $top lessened by the rows written. */
void hf_sap_set_next(hf_sap_request *request, const char *skiptoken);
/* Replies with the rows; if one entity was asked for and none written, with 404. */
void hf_sap_finish(hf_sap_request *request);

/* Replies with what a function returns. */
void hf_sap_reply_result(hf_sap_request *request, const char *function, const char *text);
