/* entities.h: the rows of the table in model.c, for the links between them. */
#pragma once

#include "api/sap/model.h"

extern const hf_sap_entity hf_sap_queues, hf_sap_messages, hf_sap_stores, hf_sap_entries;

/* The older JMS entities. */
extern const hf_sap_entity hf_sap_brokers, hf_sap_queue_states, hf_sap_queue_usages,
    hf_sap_jms_queues, hf_sap_artifacts, hf_sap_jms_messages;

hf_sap_handler hf_sap_move, hf_sap_retry, hf_sap_activate, hf_sap_deactivate;
