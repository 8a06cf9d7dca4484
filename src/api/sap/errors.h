/* errors.h: SAP's error envelope.
 *
 * A handler fails with an hf_err like any other, whose code chooses SAP's: HF_E_INVALID is
 * BAD_REQUEST, HF_E_BAD_SELECTOR is INVALID_FILTER, whatever is missing is NOT_FOUND. For the codes
 * that only SAP tells apart it replies by itself, with hf_sap_reject. */
#pragma once

#include "http/call.h"

typedef enum {
    HF_SAP_INVALID_INPUT,
    HF_SAP_QUEUE_IN_USE,
    HF_SAP_QUEUE_NOT_DELETABLE,
    HF_SAP_QUEUE_NOT_EMPTY,
    HF_SAP_WRONG_METHOD, /* Send Allow with it. */
    HF_SAP_NOT_IMPLEMENTED,
} hf_sap_rejection;

/* The headers of every reply, good or bad. */
void hf_sap_add_headers(hf_call *call);
/* The API's refuse. */
void hf_sap_refuse(hf_call *call, const hf_err *failure);
/* Replies, and so returns true. */
bool hf_sap_reject(hf_call *call, hf_sap_rejection rejection, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
