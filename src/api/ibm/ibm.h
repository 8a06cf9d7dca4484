/* ibm.h: IBM MQ's REST API, versions 1 to 3, under /ibmmq/rest. */
#pragma once

#include "http/call.h"

extern const hf_api hf_ibm_api;
