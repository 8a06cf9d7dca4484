/* path.h: resource paths, such as Set(a='x',b='y')/Link/$count. */
#pragma once

#include "api/sap/request.h"

typedef enum { HF_SAP_ROWS, HF_SAP_ROW_COUNT, HF_SAP_STREAM } hf_sap_resource;

/* Fills in the request's target, parent, single and counting from the decoded segments, which end
 * with an absent one. */
bool hf_sap_resolve(hf_sap_request *request, const hf_bytes *segments, hf_sap_resource *resource,
                    hf_err *err);

/* Takes a string in single quotes off the front of *text, and appends what it says to out. */
bool hf_sap_take_quoted(hf_bytes *text, GString *out);

/* Appends Set(keys) for the entity with this row, encoded for a URL. */
void hf_sap_append_address(GString *out, const hf_sap_entity *entity, const hf_value *row);
