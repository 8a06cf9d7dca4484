/* writer.h: replies that are written with base/json_writer.h. */
#pragma once

#include "base/json_writer.h"
#include "core/queue.h"
#include "http/call.h"

/* A page that holds this much takes no more. */
enum { HF_PAGE_FULL_BYTES = 4 * 1024 * 1024 };

/* Closes the array that out holds a page in, and adds the cursor of the next page, or NULL. */
void hf_write_page_end(GString *out, const char *cursor);

/* Closes the object that out holds, and replies with it. */
void hf_write_reply(hf_call *call, int status, GString *out);

/* A destination's or several destinations' counts of waiting messages, and of traffic. */
void hf_write_depths(GString *out, const hf_queue_stats *stats);
void hf_write_traffic(GString *out, const hf_traffic *traffic);
