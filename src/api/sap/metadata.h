/* metadata.h: the two documents that describe the service. */
#pragma once

#include "api/sap/model.h"

hf_sap_handler hf_sap_get_service_document, hf_sap_get_metadata;
