/* oauth.h: POST /oauth/token, the client credentials grant of RFC 6749. */
#pragma once

#include "http/call.h"

extern const hf_api hf_sap_oauth_api;
