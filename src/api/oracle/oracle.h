/* oracle.h: Oracle Messaging Cloud Service's REST API, under /{tenant}/api/v1. */
#pragma once

#include "http/call.h"

extern const hf_api hf_oracle_api;

/* Its state, for hf_services. Borrows both. */
struct hf_oracle_contexts *hf_oracle_contexts_new(hf_broker *broker, hf_access *access);
/* Once no call is left, and before the broker closes. */
void hf_oracle_contexts_free(struct hf_oracle_contexts *all);
