#include "api/native/decoding.h"

#include "api/handler.h"

#include <stdatomic.h>

/* Counted: the caller holds one reference, and the work another. */
struct hf_decoding {
    hf_work work;
    hf_draft_decoder *decode;
    hf_runtime *runtime;
    hf_task *next;
    atomic_bool ended;
    GString *text;
    hf_draft draft;
    bool valid;
    hf_err failure;
};

static void clear_decoding(void *state)
{
    hf_decoding *self = state;
    hf_draft_clear(&self->draft);
}

static void run_decoder(hf_work *work)
{
    hf_decoding *self = HF_OWNER(work, hf_decoding, work);
    if (!self->ended)
        self->valid = self->decode(hf_bytes_of(self->text), &self->draft, &self->failure);
    g_string_free(self->text, TRUE);
}

static void decoded(hf_work *work)
{
    hf_decoding *self = HF_OWNER(work, hf_decoding, work);
    if (!self->ended)
        hf_task_soon(self->runtime, self->next);
    g_rc_box_release_full(self, clear_decoding);
}

hf_decoding *hf_decoding_start(const hf_call *call, hf_draft_decoder *decode, hf_task *next)
{
    hf_bytes text = hf_call_body(call);
    hf_decoding *self = g_rc_box_new0(hf_decoding);
    self->work = (hf_work){.run = run_decoder, .done = decoded};
    self->decode = decode;
    self->runtime = hf_call_runtime(call);
    self->next = next;
    self->text = g_string_new_len(text.data, (gssize)text.size);
    hf_offload(self->runtime, HF_LANE_DECODE, &self->work);
    return g_rc_box_acquire(self);
}

hf_draft *hf_decoding_result(hf_decoding *decoding, hf_err *err)
{
    if (decoding->valid)
        return &decoding->draft;
    *err = decoding->failure;
    return NULL;
}

void hf_decoding_end(hf_decoding *decoding)
{
    decoding->ended = true;
    hf_task_cancel(decoding->next);
    g_rc_box_release_full(decoding, clear_decoding);
}

typedef struct {
    hf_task task;
    hf_call *call;
    hf_decoding *decoding;
    hf_draft_user *use;
    void *context;
} sequel;

static void run_sequel(hf_task *task)
{
    sequel *self = HF_OWNER(task, sequel, task);
    hf_err err;
    hf_draft *draft = hf_decoding_result(self->decoding, &err);
    if (!draft || !self->use(self->call, draft, self->context, &err))
        hf_retry_or_refuse(self->call, task, &err);
}

static void end_sequel(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    sequel *self = state;
    hf_decoding_end(self->decoding);
    g_free(self->context);
    g_free(self);
}

void hf_decode_then(hf_call *call, hf_draft_decoder *decode, hf_draft_user *use, void *context)
{
    static const hf_call_hooks hooks = {.ended = end_sequel};
    sequel *self = g_new(sequel, 1);
    *self = (sequel){.task.run = run_sequel, .call = call, .use = use, .context = context};
    self->decoding = hf_decoding_start(call, decode, &self->task);
    hf_call_attach(call, &hooks, self);
}
