#include "push/inquiry.h"

#include "push/request.h"
#include "push/response.h"

struct hf_inquiry {
    const hf_endpoint *endpoint;
    hf_agent *agent;
    GString *headers;
    hf_fetch fetch;
    hf_inquiry_done *done;
    void *context;
};

static void on_answer(hf_fetch *fetch, const hf_answer *answer)
{
    hf_inquiry *inquiry = HF_OWNER(fetch, hf_inquiry, fetch);
    hf_answer without_body = *answer;
    without_body.body = HF_LITERAL("");
    g_autoptr(GString) explanation = g_string_new(NULL);
    hf_answer_explain(&without_body, inquiry->endpoint, (hf_bytes){0}, explanation);
    inquiry->done(inquiry->context, answer, hf_bytes_of(explanation));
}

hf_inquiry *hf_inquiry_start(hf_network *network, const hf_endpoint *endpoint, hf_bytes headers,
                             int64_t timeout_ms, hf_inquiry_done *done, void *context)
{
    hf_inquiry *inquiry = g_new(hf_inquiry, 1);
    GString *all = hf_join_headers(hf_bytes_of(endpoint->headers), headers);
    *inquiry = (hf_inquiry){
        .endpoint = endpoint,
        .agent = hf_agent_new(network, endpoint->ca, timeout_ms),
        .headers = all,
        .fetch = {endpoint->method, endpoint->url, hf_bytes_of(all), .done = on_answer},
        .done = done,
        .context = context,
    };
    hf_agent_start(inquiry->agent, &inquiry->fetch);
    return inquiry;
}

void hf_inquiry_free(hf_inquiry *inquiry)
{
    hf_agent_free(inquiry->agent);
    g_string_free(inquiry->headers, true);
    g_free(inquiry);
}
