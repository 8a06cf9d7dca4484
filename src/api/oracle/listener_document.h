/* listener_document.h: the XML of a listener, to and from the fields of push/definition.h. */
#pragma once

#include "api/oracle/document.h"
#include "push/definition.h"

/* Adds what root gives to fields; that may be no source. name is the listener's. Only the grammar
 * is checked here. Fails with HF_E_INVALID, which gives the place. */
bool hf_oracle_read_listener(const hf_xml *root, hf_bytes name, json_object *fields, hf_err *err);

/* Whether the grammar has words for its source, its targets and their methods. */
bool hf_oracle_can_show_listener(const hf_listener_definition *definition);
/* The children of <listener>, without any secret. */
void hf_oracle_write_listener(hf_oracle_document *document,
                              const hf_listener_definition *definition);
