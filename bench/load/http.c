/* http.c: two protocols over HTTP/1.1.
 *
 * For "http" the address is a method and a target. A producer's request carries a body; a
 * consumer's carries none, and each reply with a body is a message. For "native" the address is the
 * path of a queue or a topic in Holdfast's own API. A transaction is a batch, and each receive
 * acknowledges what the one before got. */
#include "load.h"

#include <stdlib.h>

enum { MOST_HEAD_BYTES = 16 * 1024 };

typedef struct {
    hf_bytes whole, body; /* Empty until all has come. */
} reply;

typedef struct {
    uint32_t unanswered;
    uint32_t acknowledging; /* The receipts in the last request. */
    size_t batch_start;     /* Where the open batch's body begins in the output. */
} exchange;

/* All but the length. */
static void put_head(client *self, const char *method, const char *target, const char *suffix)
{
    GString *out = self->output;
    ((exchange *)self->state)->unanswered++;
    g_string_append(out, method);
    expand(self, target, out);
    g_string_append(out, suffix);
    hf_append(out, HF_LITERAL(" HTTP/1.1\r\nHost: localhost\r\n"));
    for (char **header = self->plan->headers; header && *header; header++) {
        g_string_append(out, *header);
        hf_append(out, HF_LITERAL("\r\n"));
    }
}

#define LENGTH_LINE "Content-Length: %10zu\r\n\r\n"

static void put_body(client *self, hf_bytes body)
{
    char line[sizeof LENGTH_LINE + sizeof "4294967295"];
    hf_append(self->output,
              (hf_bytes){line, (size_t)g_snprintf(line, sizeof line, LENGTH_LINE, body.size)});
    hf_append(self->output, body);
}

/* What follows the first marker, or NULL. */
static const char *find_after(hf_bytes text, hf_bytes marker)
{
    const char *found = memmem(text.data, text.size, marker.data, marker.size);
    return found ? found + marker.size : NULL;
}

/* The size of the chunks that body begins with, framing included; more than it has until they have
 * all come. */
static size_t measure_chunks(hf_bytes body)
{
    size_t at = 0;
    for (size_t size = 1; size > 0;) {
        const char *data =
            at < body.size ? find_after(hf_after(body, at), HF_LITERAL("\r\n")) : NULL;
        if (!data)
            return body.size + 1;
        size = strtoul(body.data + at, NULL, 16);
        at = (size_t)(data - body.data) + size + strlen("\r\n");
    }
    return at;
}

static reply read_reply(client *self, hf_bytes input)
{
    const char *body = find_after((hf_bytes){input.data, MIN(input.size, (size_t)MOST_HEAD_BYTES)},
                                  HF_LITERAL("\r\n\r\n"));
    if (!body)
        return (reply){0};
    hf_bytes head = {input.data, (size_t)(body - input.data)};
    const char *length = find_after(head, HF_LITERAL("\r\nContent-Length:"));
    size_t size = length ? strtoul(length, NULL, 10) : 0;
    if (!length && find_after(head, HF_LITERAL("\r\nTransfer-Encoding: chunked")))
        size = measure_chunks(hf_after(input, head.size));
    if (head.size + size > input.size)
        return (reply){0};
    if (!hf_has_prefix(head, HF_LITERAL("HTTP/1.1 2")))
        fail_refused(input);
    ((exchange *)self->state)->unanswered--;
    return (reply){{input.data, head.size + size}, {body, size}};
}

/* Counts a producer's reply. */
static void confirm(client *self)
{
    const exchange *state = self->state;
    if (!self->plan->transacted)
        count_confirmed(self, self->confirmed);
    else if (state->unanswered == 0)
        count_committed(self);
}

static void leave(client *self)
{
    self->left = !self->consumes;
}

/* Any dialect. */

static bool request(client *self, hf_bytes body)
{
    put_head(self, "", self->plan->address, "");
    put_body(self, body);
    return true;
}

static void greet(client *self)
{
    self->state = g_new0(exchange, 1);
    self->ready = true;
    if (self->consumes)
        request(self, HF_LITERAL(""));
}

static void commit(client *self)
{
    if (!self->plan->commit)
        fail("a transaction over http needs --commit");
    put_head(self, "", self->plan->commit, "");
    put_body(self, HF_LITERAL(""));
}

static size_t take(client *self, hf_bytes input)
{
    reply got = read_reply(self, input);
    if (got.whole.size == 0)
        return 0;
    if (!self->consumes) {
        confirm(self);
        return got.whole.size;
    }
    self->tally->consumed += got.body.size > 0;
    self->left = self->tally->ending;
    if (!self->left)
        request(self, HF_LITERAL(""));
    return got.whole.size;
}

const protocol http_protocol = {"http", greet, request, take, .commit = commit, .leave = leave};

/* The native API. */

/* Acknowledges the messages in received, and unless the run is ending asks for more. */
static void receive(client *self, hf_bytes received)
{
    exchange *state = self->state;
    g_autoptr(GString) json = g_string_new(NULL);
    if (self->tally->ending)
        g_string_printf(json, "{\"receipts\":[");
    else
        g_string_printf(json, "{\"max\":%d,\"ack\":[", self->plan->prefetch);
    state->acknowledging = 0;
    for (const char *at; (at = find_after(received, HF_LITERAL("\"receipt\":\"")));) {
        received = hf_after(received, (size_t)(at - received.data));
        if (state->acknowledging++ > 0)
            g_string_append_c(json, ',');
        hf_append(json, (hf_bytes){at - 1, (size_t)(strchr(at, '"') - at) + 2});
        /* No receipt is inside a body. */
        received = hf_after(received, MIN(received.size, (size_t)self->plan->body_bytes));
    }
    self->left = self->tally->ending && state->acknowledging == 0;
    if (self->left)
        return;
    hf_append(json, HF_LITERAL("]}"));
    put_head(self, "POST ", self->plan->address, self->tally->ending ? "/ack" : "/receive");
    put_body(self, hf_bytes_of(json));
}

static void greet_native(client *self)
{
    self->state = g_new0(exchange, 1);
    self->ready = true;
    if (self->consumes)
        receive(self, HF_LITERAL(""));
}

/* Nothing is written out between a batch's first send and its commit. */
static bool send_native(client *self, hf_bytes body)
{
    GString *out = self->output;
    if (!self->plan->transacted) {
        put_head(self, "POST ", self->plan->address, "/messages");
        put_body(self, body);
        return true;
    }
    bool first = self->sent == self->confirmed;
    if (first) {
        put_head(self, "POST ", self->plan->address, "/batch");
        put_body(self, HF_LITERAL(""));
        ((exchange *)self->state)->batch_start = out->len;
    }
    g_string_append(out, first ? "{\"messages\":[" : ",");
    g_string_append(out, self->plan->base64 ? "{\"bodyBase64\":\"" : "{\"body\":\"");
    hf_append(out, body);
    hf_append(out, HF_LITERAL("\"}"));
    return true;
}

static void commit_native(client *self)
{
    GString *out = self->output;
    size_t start = ((exchange *)self->state)->batch_start;
    hf_append(out, HF_LITERAL("]}"));
    g_autofree char *line = g_strdup_printf(LENGTH_LINE, out->len - start);
    g_string_overwrite(out, start - strlen(line), line);
}

static size_t take_native(client *self, hf_bytes input)
{
    reply got = read_reply(self, input);
    if (got.whole.size == 0)
        return 0;
    if (self->consumes) {
        self->tally->consumed += ((exchange *)self->state)->acknowledging;
        receive(self, got.body);
    } else {
        confirm(self);
    }
    return got.whole.size;
}

const protocol native_protocol = {
    "native", greet_native, send_native, take_native, .commit = commit_native, .leave = leave};
