/* http.c: sends through Holdfast's own HTTP API, a request for each. It has no consumers. */
#include "load.h"

#include <stdlib.h>

static void greet(client *self)
{
    const plan *chosen = self->plan;
    if (self->consumes)
        fail("http has no consumers");
    g_autofree char *login = g_strconcat(chosen->user, ":", chosen->password, NULL);
    g_autofree char *credentials = g_base64_encode((const guchar *)login, strlen(login));
    self->state = g_strdup_printf("POST /v1/queues/%s/messages HTTP/1.1\r\nHost: localhost\r\n"
                                  "Authorization: Basic %s\r\nContent-Length: %d\r\n\r\n",
                                  chosen->queue, credentials, BODY_BYTES);
    self->ready = true;
}

static bool send_message(client *self, hf_bytes body)
{
    hf_append(self->output, hf_text(self->state));
    hf_append(self->output, body);
    return true;
}

/* What follows the first marker, or NULL. */
static const char *find_after(hf_bytes text, hf_bytes marker)
{
    const char *found = memmem(text.data, text.size, marker.data, marker.size);
    return found ? found + marker.size : NULL;
}

static size_t take(client *self, hf_bytes input)
{
    const char *body = find_after(input, HF_LITERAL("\r\n\r\n"));
    if (!body)
        return 0;
    hf_bytes head = {input.data, (size_t)(body - input.data)};
    const char *length = find_after(head, HF_LITERAL("\r\nContent-Length:"));
    if (!length)
        fail_refused(input);
    size_t size = head.size + strtoul(length, NULL, 10);
    if (size > input.size)
        return 0;
    if (!hf_has_prefix(head, HF_LITERAL("HTTP/1.1 201")))
        fail_refused(input);
    count_confirmed(self, self->confirmed);
    return size;
}

const protocol http_protocol = {"http", greet, send_message, take, NULL};
