/* One message at a time: lease it, write it out, and only then acknowledge it. The write runs on a
 * thread of its own, since it lasts as long as the reader likes, while this one extends the lease.
 */
#include "cli/receive.h"

#include "cli/noun.h"
#include "cli/output.h"
#include "cli/values.h"

enum { DEFAULT_LEASE_MS = 30 * 1000, LONGEST_CALL_MS = 60 * 1000, EXTENSIONS_PER_LEASE = 3 };

static void declare(hf_options *options, G_GNUC_UNUSED const hf_noun *noun)
{
    static const hf_option table[] = {
        {"wait", "DURATION", "How long to wait for each message (default: 0)"},
        {"selector", "SELECTOR", "Take only messages that match this JMS selector"},
        {"count", "N|all", "The most messages to take (default: 1)"},
        {"lease", "DURATION", "When a message comes back if this command dies (default: 30s)"},
        {0},
    };
    hf_options_declare_all(options, table);
}

typedef struct {
    hf_client *client;
    const hf_noun *noun;
    const char *name;
    const char *selector, *key; /* Optional. */
    int64_t count, wait_ms, lease_ms;
    bool as_json;
} receiver;

static json_object *post(const receiver *self, const char *action, json_object *body, hf_err *err)
{
    hf_request request = {
        .method = "POST",
        .path = {self->noun->collection, self->name, action},
        .json = body,
        .wait_ms = json_object_get_int64(json_object_object_get(body, "waitMs")),
    };
    return hf_client_call(self->client, &request, err);
}

/* Leaves *message NULL if none came in time. A long wait takes several calls. */
static bool lease_next(const receiver *self, json_object **message, hf_err *err)
{
    int64_t deadline_ms = g_get_monotonic_time() / 1000 + self->wait_ms;
    int64_t remaining_ms = self->wait_ms;
    do {
        g_autoptr(json_object) body = json_object_new_object();
        hf_json_add(body, "waitMs", json_object_new_int64(MIN(remaining_ms, LONGEST_CALL_MS)));
        hf_json_add(body, "leaseMs", json_object_new_int64(self->lease_ms));
        if (self->selector)
            hf_json_add(body, "selector", json_object_new_string(self->selector));
        if (self->key)
            hf_json_add(body, "key", json_object_new_string(self->key));

        g_autoptr(json_object) reply = post(self, "receive", body, err);
        json_object *found =
            reply ? hf_reply_member(reply, "messages", json_type_array, err) : NULL;
        if (!found)
            return false;
        *message = json_object_get(json_object_array_get_idx(found, 0));
        remaining_ms = deadline_ms - g_get_monotonic_time() / 1000;
    } while (!*message && remaining_ms > 0);
    return true;
}

/* The body of an ack, a nack or an extension. */
static json_object *new_verdict(json_object *receipt)
{
    json_object *receipts = json_object_new_array();
    json_object_array_add(receipts, json_object_get(receipt));
    json_object *verdict = json_object_new_object();
    hf_json_add(verdict, "receipts", receipts);
    return verdict;
}

static bool acknowledge(const receiver *self, json_object *receipt, hf_err *err)
{
    g_autoptr(json_object) verdict = new_verdict(receipt);
    g_autoptr(json_object) reply = post(self, "ack", verdict, err);
    if (!reply)
        return false;
    return json_object_get_int(json_object_object_get(reply, "count")) == 1 ||
           hf_fail(err, HF_E_CONFLICT, "its lease had ended");
}

/* A failure here only shortens the lease, and the acknowledgement reports that. */
static void extend(const receiver *self, json_object *receipt)
{
    g_autoptr(json_object) verdict = new_verdict(receipt);
    hf_json_add(verdict, "leaseMs", json_object_new_int64(self->lease_ms));
    json_object_put(post(self, "extend", verdict, &(hf_err){0}));
}

/* If this fails too, the message comes back when its lease ends. */
static void give_back(const receiver *self, json_object *receipt, const hf_err *why)
{
    g_autoptr(json_object) verdict = new_verdict(receipt);
    hf_json_add(verdict, "error", json_object_new_string(why->message));
    hf_json_add(verdict, "delayMs", json_object_new_int(0));
    json_object_put(post(self, "nack", verdict, &(hf_err){0}));
}

static bool write_body(json_object *message, hf_err *err)
{
    if (json_object_object_get(message, "damaged"))
        return hf_fail(err, HF_E_DAMAGED,
                       "the message is damaged; --json takes what is left of it");
    json_object *text = json_object_object_get(message, "body");
    if (text)
        return hf_write_body(hf_json_bytes(text), err);

    json_object *items = json_object_object_get(message, "items");
    if (items)
        return hf_print_json(items, err);

    const char *base64 = json_object_get_string(json_object_object_get(message, "bodyBase64"));
    size_t size = 0;
    g_autofree guchar *bytes = g_base64_decode(base64 ? base64 : "", &size);
    return hf_write_body((hf_bytes){(const char *)bytes, size}, err);
}

typedef struct {
    json_object *message;
    bool as_json;
    GAsyncQueue *finished;
    bool written;
    hf_err failure;
} writing;

static void *write_message(void *context)
{
    writing *job = context;
    job->written = (job->as_json ? hf_print_json(job->message, &job->failure)
                                 : write_body(job->message, &job->failure)) &&
                   hf_sync_output(&job->failure);
    g_async_queue_push(job->finished, job);
    return NULL;
}

static bool deliver(const receiver *self, json_object *message, hf_err *err)
{
    g_autoptr(json_object) receipt =
        json_object_get(hf_reply_member(message, "receipt", json_type_string, err));
    if (!receipt)
        return false;
    json_object_object_del(message, "receipt"); /* It is stale by the time anyone reads it. */

    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    writing job = {.message = message, .as_json = self->as_json, .finished = finished};
    GThread *writer = g_thread_new("output", write_message, &job);
    while (
        !g_async_queue_timeout_pop(finished, (guint64)self->lease_ms * 1000 / EXTENSIONS_PER_LEASE))
        extend(self, receipt);
    g_thread_join(writer);

    if (!job.written) {
        give_back(self, receipt, &job.failure);
        return hf_fail(err, job.failure.code, "%s; the message was not acknowledged",
                       job.failure.message);
    }
    return acknowledge(self, receipt, err) ||
           hf_wrap(err, "the message was written, but may be delivered again");
}

static receiver new_receiver(const hf_invocation *call, const hf_noun *noun, const char *name)
{
    return (receiver){.client = call->client,
                      .noun = noun,
                      .name = name,
                      .count = 1,
                      .lease_ms = DEFAULT_LEASE_MS,
                      .as_json = call->as_json};
}

bool hf_take_entry(const hf_invocation *call, const char *store, const char *key, hf_err *err)
{
    receiver self = new_receiver(call, &hf_stores, store);
    self.key = key;
    g_autoptr(json_object) entry = NULL;
    if (!lease_next(&self, &entry, err))
        return false;
    return entry ? deliver(&self, entry, err)
                 : hf_fail(err, HF_E_NO_MESSAGE,
                           "store '%s' has no key '%.100s', or its entry is leased or delayed",
                           store, key);
}

static bool receive_messages(const hf_invocation *call, hf_err *err)
{
    receiver self = new_receiver(call, &hf_queues, hf_operand(call, 0));
    self.selector = hf_options_get(call->options, "selector");
    if (!hf_queues.check_name(self.name, err) ||
        !hf_option_count(call->options, "count", &self.count, err) ||
        !hf_option_duration(call->options, "wait", &self.wait_ms, err) ||
        !hf_option_duration(call->options, "lease", &self.lease_ms, err))
        return false;

    for (int64_t taken = 0; taken < self.count; taken++) {
        g_autoptr(json_object) message = NULL;
        if (!lease_next(&self, &message, err))
            return false;
        if (!message)
            return taken > 0 || hf_fail(err, HF_E_NO_MESSAGE, "no %smessage is ready in %s",
                                        self.selector ? "matching " : "", self.name);
        if (!deliver(&self, message, err))
            return false;
    }
    return true;
}

const hf_command hf_receive_commands[] = {
    {
        .name = "receive",
        HF_OPERANDS("QUEUE", 1, 1),
        .summary = "Write a message's body to standard output, and then acknowledge it",
        .epilogue =
            "A message that cannot be written stays in the queue. Several bodies are written\n"
            "with nothing between them; --json writes a line for each, with its headers.\n"
            "The exit status is 3 if there was no message.\n"
            "\n"
            "Examples:\n"
            "  holdfast receive orders > order.json\n"
            "  holdfast receive orders --wait 90s --selector \"region = 'EU'\"\n"
            "  holdfast receive orders --count all --json >> orders.jsonl\n",
        .declare = declare,
        .run = receive_messages,
    },
    {0},
};
