/* verify.h: the handshake by which each URL of a new listener agrees to be pushed to. */
#pragma once

#include "api/oracle/dialect.h"
#include "push/definition.h"

#define HF_ORACLE_PUSH_AGENT "Oracle Messaging Cloud Service Message Push Listener"

/* Creates the listener and replies, as an hf_oracle_handler does. */
typedef bool hf_oracle_verified(hf_oracle_request *request, json_object *fields);

/* Challenges all distinct URL targets of definition, which it takes, at once. It replies with the
 * first failure, or else calls then, which is repeated after HF_E_AGAIN. */
bool hf_oracle_verify(hf_oracle_request *request, hf_listener_definition *definition,
                      hf_oracle_verified *then);
