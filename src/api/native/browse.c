/* browse.c: listing the messages of a queue, a store, the whole tenant, or its history. Each reads
 * the attempts, for the latest error. */
#include "api/native/handlers.h"

#include "api/native/mentions.h"
#include "api/native/message.h"
#include "api/native/page.h"
#include "api/native/request.h"

/* Leaves *body HF_WITH_BODY or 0. */
static bool read_bodies(const hf_call *call, unsigned *body, hf_err *err)
{
    bool bodies = false;
    if (!hf_native_query_flag(call, "bodies", &bodies, err))
        return false;
    *body = bodies ? HF_WITH_BODY : 0;
    return !bodies || hf_native_needs(call, HF_NATIVE_BODY_ROLES, "'bodies'", err);
}

/* Messages with their bodies can be sent again, and only the order of arrival restores a queue. */
bool hf_native_browse(hf_call *call, hf_err *err)
{
    hf_queue *queue = hf_call_queue(call, err);
    unsigned body = 0;
    if (!queue || !read_bodies(call, &body, err))
        return false;
    hf_page_form form = {"messages", body ? HF_OLDEST_FIRST : HF_AS_DELIVERED,
                         .details = HF_WITH_ATTEMPTS | body, .parts = body};
    return hf_native_reply_page(call, queue, form, err);
}

bool hf_native_list_entries(hf_call *call, hf_err *err)
{
    hf_queue *store = hf_call_queue(call, err);
    unsigned body = 0;
    if (!store || !read_bodies(call, &body, err))
        return false;
    hf_page_form form = {"entries", HF_OLDEST_FIRST, .details = HF_WITH_ATTEMPTS | body,
                         .parts = HF_NATIVE_AS_ENTRY | body};
    return hf_native_reply_page(call, store, form, err);
}

bool hf_native_search(hf_call *call, hf_err *err)
{
    hf_page_form form = {"messages", HF_OLDEST_FIRST, .details = HF_WITH_ATTEMPTS,
                         .parts = HF_NATIVE_WITH_DESTINATION, .admits = hf_native_is_mentioned};
    return hf_native_check_mentions(call, err) && hf_native_reply_page(call, NULL, form, err);
}

static bool admits_ended(const hf_call *call, const hf_queued *queued)
{
    return hf_user_reaches(hf_call_user(call), hf_text(queued->origin)) &&
           hf_native_is_mentioned(call, queued);
}

bool hf_native_list_history(hf_call *call, hf_err *err)
{
    hf_page_form form = {"messages", HF_NEWEST_FIRST, .details = HF_WITH_ATTEMPTS,
                         .parts = HF_WITH_ATTEMPTS, .admits = admits_ended};
    return hf_native_check_mentions(call, err) &&
           hf_native_reply_log_page(call, HF_HISTORY_LOG, form, err);
}
