/* format.h: a reply as bytes. */
#pragma once

#include "http/exchange.h"

/* Puts the whole reply, with the headers given so far, in call->reply. */
void hf_reply_format(hf_call *call, int status, const char *content_type, hf_bytes body);
/* The same without the body, which is left to now.source. */
void hf_reply_format_stream(hf_call *call, int status, const char *content_type,
                            hf_reply_source *source);
/* Adds to a formatted reply the header that says what becomes of the connection, if one is due. */
void hf_reply_set_connection(hf_call *call, bool keep_alive);
