#include "api/oracle/verify.h"

#include "access/secret.h"
#include "api/handler.h"
#include "api/services.h"
#include "base/text.h"
#include "push/inquiry.h"
#include "push/request.h"

enum { TIMEOUT_MS = 10000, MAX_TOKEN_BYTES = 1024 };

typedef struct verification verification;

typedef struct {
    verification *whole;
    const hf_endpoint *endpoint;
    hf_inquiry *inquiry;
    char text[HF_RANDOM_TEXT_SIZE];
} challenge;

struct verification {
    hf_oracle_request request;
    hf_runtime *runtime;
    hf_listener_definition *definition;
    hf_oracle_verified *then;
    hf_task conclude;
    bool failed;
    size_t count, unanswered;
    challenge challenges[1 + HF_MAX_RULES];
};

static void break_off(verification *self)
{
    for (size_t i = 0; i < self->count; i++)
        g_clear_pointer(&self->challenges[i].inquiry, hf_inquiry_free);
}

static void conclude(hf_task *task)
{
    verification *self = HF_OWNER(task, verification, conclude);
    hf_oracle_request *request = &self->request;
    break_off(self);
    if (!self->failed && self->then(request, self->definition->fields))
        return;
    if (!self->failed && request->err.code == HF_E_AGAIN) {
        hf_tenant_retry_later(hf_call_tenant(request->call), task);
        return;
    }
    self->failed = true;
    hf_oracle_reply_error(request);
}

static void fail(verification *self, hf_oracle_key key, const hf_err *err)
{
    if (self->failed)
        return;
    self->failed = true;
    self->request.key = key;
    self->request.err = *err;
    hf_task_soon(self->runtime, &self->conclude);
}

static hf_oracle_key fault_of(const hf_answer *answer)
{
    if (answer->status == 0)
        return answer->sent ? HF_OC_VERIFY_EXCEPTION : HF_OC_VERIFY_CONNECTION_FAILED;
    return answer->status == 200 ? HF_OC_VERIFY_BAD_RESPONSE : HF_OC_VERIFY_ERROR_RESPONSE;
}

/* The error repeats nothing of the body: a URL that has not agreed is not the caller's to read. */
static void on_answer(void *context, const hf_answer *answer, hf_bytes explanation)
{
    const challenge *answered = context;
    verification *self = answered->whole;
    if (answer->status == 200 && hf_bytes_equal(hf_trim(answer->body), hf_text(answered->text))) {
        if (--self->unanswered == 0)
            hf_task_soon(self->runtime, &self->conclude);
        return;
    }
    hf_err err;
    hf_err_set(&err, HF_E_INVALID,
               "%.100s must answer 200 with the value of X-OC-MPL-CHALLENGE as its body: %.*s%s",
               answered->endpoint->origin, (int)explanation.size, explanation.data,
               answer->status == 200 ? " came with another body" : "");
    fail(self, fault_of(answer), &err);
}

static bool is_challenged(const verification *self, const hf_endpoint *endpoint)
{
    for (size_t i = 0; i < self->count; i++) {
        const hf_endpoint *other = self->challenges[i].endpoint;
        if (g_str_equal(other->url, endpoint->url) &&
            g_str_equal(other->method, endpoint->method) &&
            g_string_equal(other->headers, endpoint->headers))
            return true;
    }
    return false;
}

static void send_challenge(verification *self, const hf_endpoint *endpoint)
{
    challenge *added = &self->challenges[self->count++];
    *added = (challenge){.whole = self, .endpoint = endpoint};
    hf_random_text(self->runtime, added->text);

    g_autoptr(GString) headers = g_string_new(NULL);
    hf_add_header(headers, HF_LITERAL("User-Agent"), HF_LITERAL(HF_ORACLE_PUSH_AGENT));
    hf_add_header(headers, HF_LITERAL("Content-Type"), HF_LITERAL("application/octet-stream"));
    hf_add_header(headers, HF_LITERAL("X-OC-LISTENER-NAME"), hf_text(self->definition->name));
    hf_add_header(headers, HF_LITERAL("X-OC-MPL-CHALLENGE"), hf_text(added->text));
    hf_add_header(headers, HF_LITERAL("X-OC-MPL-VERIFICATION"),
                  self->request.given[HF_OP_VERIFICATION_TOKEN]);
    self->unanswered++;
    added->inquiry = hf_inquiry_start(hf_push_network(hf_call_push(self->request.call)), endpoint,
                                      hf_bytes_of(headers), TIMEOUT_MS, on_answer, added);
}

static void hurry(void *state)
{
    verification *self = state;
    hf_err err;
    hf_err_set(&err, HF_E_UNAVAILABLE, "the server is stopping; the listener was not created");
    fail(self, HF_OC_BY_CODE, &err);
}

static void ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    verification *self = state;
    break_off(self);
    hf_task_cancel(&self->conclude);
    hf_listener_definition_free(self->definition);
    g_free(self);
}

static bool check_token(hf_oracle_request *request)
{
    hf_bytes token = request->given[HF_OP_VERIFICATION_TOKEN];
    if (token.size == 0)
        return hf_oracle_fail(request, HF_OC_VERIFY_NO_TOKEN,
                              "a listener that pushes to a URL needs a verificationToken, by which "
                              "the receiver knows that it is expected");
    return token.size <= MAX_TOKEN_BYTES ||
           hf_oracle_fail(request, HF_OC_BAD_PARAMETER,
                          "verificationToken can have at most %d bytes", MAX_TOKEN_BYTES);
}

bool hf_oracle_verify(hf_oracle_request *request, hf_listener_definition *definition,
                      hf_oracle_verified *then)
{
    static const hf_call_hooks hooks = {.hurry = hurry, .ended = ended};
    g_autoptr(hf_listener_definition) owned = definition;
    if (!definition->has_url)
        return then(request, definition->fields);
    if (!check_token(request))
        return false;

    verification *self = g_new(verification, 1);
    *self = (verification){.request = *request,
                           .runtime = hf_call_runtime(request->call),
                           .definition = g_steal_pointer(&owned),
                           .then = then,
                           .conclude.run = conclude};
    self->request.context = NULL;
    hf_call_attach(request->call, &hooks, self);
    for (guint i = 0; i < definition->targets->len; i++) {
        const hf_endpoint *endpoint = ((hf_push_target *)definition->targets->pdata[i])->endpoint;
        if (endpoint && !is_challenged(self, endpoint))
            send_challenge(self, endpoint);
    }
    return true;
}
