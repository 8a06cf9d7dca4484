/* fields.h: where SAP's fields of a message come from. */
#pragma once

#include "core/ids.h"

/* String properties that a sender may set. */
#define HF_SAP_SENDER "SAP_Sender"
#define HF_SAP_RECEIVER "SAP_Receiver"
#define HF_SAP_MESSAGE_TYPE "SAP_MessageType"
#define HF_SAP_APPLICATION_ID "SAP_ApplicationID"
#define HF_SAP_CORRELATION_ID "SAP_MplCorrelationId" /* Without it, JMSCorrelationID stands in. */
#define HF_SAP_CUSTOM_STATUS "SAP_MessageProcessingLogCustomStatus"

/* Each is borrowed from the message, and absent if it has none. */
typedef struct {
    hf_bytes sender, receiver, message_type, application_id, correlation_id, custom_status;
} hf_sap_fields;

hf_sap_fields hf_sap_fields_of(const hf_message *message);

enum { HF_SAP_LOG_ID_SIZE = 17 };

/* A message's mplId, which is its log's MessageGuid, is made from its id. Returns out as bytes. */
hf_bytes hf_sap_format_log_id(uint64_t id, char out[HF_SAP_LOG_ID_SIZE]);
bool hf_sap_parse_log_id(hf_bytes text, uint64_t *id);
