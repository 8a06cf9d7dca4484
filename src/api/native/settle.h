/* settle.h: a request's list of receipts, which a receive may bring too. */
#pragma once

#include "base/json.h"
#include "core/lease.h"

/* Starts zeroed. */
typedef struct {
    bool given;
    size_t count;
    hf_receipt *receipts;
    bool *stale; /* For hf_settle to fill in. */
} hf_receipt_list;

/* Reads the member called name, if request has it. */
bool hf_receipt_list_read(hf_receipt_list *list, json_object *request, const char *name,
                          hf_err *err);
/* Writes the member `stale`, and returns how many receipts it holds. */
size_t hf_receipt_list_write_stale(const hf_receipt_list *list, GString *out);
void hf_receipt_list_clear(hf_receipt_list *list);
