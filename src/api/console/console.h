/* console.h: the web console's files. They are the same for everyone and hold no data, so they need
 * no credentials; the page gets everything else from /v1. */
#pragma once

#include "http/call.h"

/* It refuses as owner does. */
hf_api hf_console_api(const hf_api *owner);

/* In place of a refusal: sends a browser on to the console. False, with no reply, for any other
 * client. */
bool hf_console_invite(hf_call *call);
