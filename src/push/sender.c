#include "push/sender.h"

#include "base/text.h"
#include "push/oauth.h"
#include "push/response.h"
#include "push/signature.h"

struct hf_sender {
    const hf_endpoint *endpoint;
    hf_runtime *runtime;
    hf_agent *agent;
    hf_oauth oauth;
    GQueue awaiting_token; /* Parcels. */
};

static void authorize(hf_parcel *parcel);

void hf_parcel_clear(hf_parcel *parcel)
{
    g_clear_pointer(&parcel->headers, hf_string_free);
    g_clear_pointer(&parcel->token, g_ref_string_release);
}

static void mark_as_repeat(hf_parcel *parcel)
{
    g_autoptr(GString) mark = g_string_new(NULL);
    g_autoptr(GString) others = parcel->headers;
    hf_add_header(mark, hf_text(parcel->repeat_header), HF_LITERAL("true"));
    parcel->headers = hf_join_headers(hf_bytes_of(mark), hf_bytes_of(others));
    parcel->own_header_bytes = parcel->headers->len;
    parcel->repeated = true;
}

static void on_answer(hf_fetch *fetch, const hf_answer *answer)
{
    hf_parcel *parcel = HF_OWNER(fetch, hf_parcel, fetch);
    hf_sender *sender = parcel->sender;
    g_string_truncate(parcel->headers, parcel->own_header_bytes);
    g_autoptr(GRefString) token = g_steal_pointer(&parcel->token);
    if (answer->interrupted) {
        mark_as_repeat(parcel);
        authorize(parcel);
        return;
    }
    if (answer->status == 401 && token && !parcel->refused_once) {
        parcel->refused_once = true;
        hf_oauth_refused(&sender->oauth, token);
        authorize(parcel);
        return;
    }

    hf_push_result result = {.outcome = hf_answer_outcome(answer, sender->endpoint)};
    g_autoptr(GString) error = NULL;
    if (result.outcome != HF_PUSH_DELIVERED) {
        hf_answer_explain(answer, sender->endpoint, hf_text(token), error = g_string_new(NULL));
        result.error = hf_bytes_of(error);
        result.retry_after_ms = hf_answer_retry_after_ms(answer, hf_now_ms(sender->runtime));
        result.status = answer->status;
        if (!answer->crowded)
            result.cause = answer->status ? HF_CAUSE_STATUS : HF_CAUSE_CONNECTION;
    }
    parcel->done(parcel, &result);
}

static void start(hf_parcel *parcel, char *token)
{
    hf_sender *sender = parcel->sender;
    const hf_endpoint *endpoint = sender->endpoint;
    hf_add_webhook_headers(parcel->headers, parcel->id, hf_now_ms(sender->runtime), parcel->body,
                           endpoint->signing_key);
    if (token) {
        parcel->token = g_ref_string_acquire(token);
        g_autofree char *value = g_strconcat("Bearer ", token, NULL);
        hf_add_header(parcel->headers, HF_LITERAL("Authorization"), hf_text(value));
    }
    parcel->fetch =
        (hf_fetch){endpoint->method, endpoint->url, hf_bytes_of(parcel->headers),
                   parcel->body,     on_answer,     parcel->repeat_header && !parcel->repeated};
    hf_agent_start(sender->agent, &parcel->fetch);
}

static void authorize(hf_parcel *parcel)
{
    hf_sender *sender = parcel->sender;
    char *token = NULL;
    if (sender->endpoint->token_url && !(token = hf_oauth_token(&sender->oauth)))
        g_queue_push_tail(&sender->awaiting_token, parcel);
    else
        start(parcel, token);
}

static void on_token(hf_oauth *oauth, char *token, hf_bytes error)
{
    GQueue *waiting = &HF_OWNER(oauth, hf_sender, oauth)->awaiting_token;
    for (guint count = waiting->length; count > 0; count--) {
        hf_parcel *parcel = g_queue_pop_head(waiting);
        if (token)
            start(parcel, token);
        else
            parcel->done(parcel,
                         &(hf_push_result){HF_PUSH_OUTAGE, error, .cause = HF_CAUSE_CONNECTION});
    }
}

hf_sender *hf_sender_new(hf_network *network, const hf_endpoint *endpoint)
{
    hf_runtime *runtime = hf_network_runtime(network);
    hf_agent *agent = hf_agent_new(network, endpoint->ca, endpoint->timeout_ms);
    hf_sender *sender = g_new(hf_sender, 1);
    *sender = (hf_sender){
        .endpoint = endpoint,
        .runtime = runtime,
        .agent = agent,
        .oauth = {.endpoint = endpoint, .agent = agent, .runtime = runtime, .fetched = on_token}};
    return sender;
}

void hf_sender_free(hf_sender *sender)
{
    hf_agent_free(sender->agent);
    hf_oauth_clear(&sender->oauth);
    g_queue_clear(&sender->awaiting_token);
    g_free(sender);
}

GString *hf_sender_headers(const hf_sender *sender, hf_bytes others)
{
    return hf_join_headers(hf_bytes_of(sender->endpoint->headers), others);
}

void hf_sender_send(hf_sender *sender, hf_parcel *parcel)
{
    parcel->sender = sender;
    parcel->own_header_bytes = parcel->headers->len;
    parcel->refused_once = parcel->repeated = false;
    authorize(parcel);
}
