/* resp.c: the address is a Valkey stream with a consumer group named "g". Each batch read gets
 * one XACK. */
#include "load.h"

#include <stdlib.h>

/* Reads replies. Once it has run out of input, at is NULL and stays so. */
typedef struct {
    const char *at, *end;
} cursor;

/* Steps over a value's first line, and returns the number on it. */
static long enter(cursor *in)
{
    const char *line = in->at;
    const char *newline = line ? memchr(line, '\n', (size_t)(in->end - line)) : NULL;
    in->at = newline ? newline + 1 : NULL;
    return newline ? strtol(line + 1, NULL, 10) : 0;
}

/* Steps over a whole value, and returns its bytes. */
static hf_bytes skip(cursor *in)
{
    const char *start = in->at;
    for (long values = 1; values > 0 && in->at; values--) {
        const char *type = in->at;
        long number = enter(in);
        if (in->at && *type == '*')
            values += MAX(number, 0);
        else if (in->at && *type == '$' && number >= 0)
            in->at = number + 2 <= in->end - in->at ? in->at + number + 2 : NULL;
    }
    return (hf_bytes){start, in->at ? (size_t)(in->at - start) : 0};
}

static void ask_for_entries(client *self)
{
    g_string_append_printf(self->output, "XREADGROUP GROUP g c%d COUNT %d BLOCK 0 STREAMS %s >\r\n",
                           self->number, self->plan->prefetch, self->plan->address);
}

static void greet(client *self)
{
    const char *stream = self->plan->address;
    self->state = g_strdup_printf("*5\r\n$4\r\nXADD\r\n$%zu\r\n%s\r\n$1\r\n*\r\n$1\r\nd\r\n$%d\r\n",
                                  strlen(stream), stream, self->plan->body_bytes);
    if (self->consumes)
        ask_for_entries(self);
    self->ready = true;
}

static bool send_message(client *self, hf_bytes body)
{
    hf_append(self->output, hf_text(self->state));
    hf_append(self->output, body);
    hf_append(self->output, HF_LITERAL("\r\n"));
    return true;
}

/* The reply is [[stream, [[id, fields], ...]]]. */
static void acknowledge_entries(client *self, cursor in)
{
    const char *stream = self->plan->address;
    enter(&in);
    enter(&in);
    skip(&in);
    long count = enter(&in);
    g_string_append_printf(self->output, "*%ld\r\n$4\r\nXACK\r\n$%zu\r\n%s\r\n$1\r\ng\r\n",
                           count + 3, strlen(stream), stream);
    for (long i = 0; i < count; i++) {
        enter(&in);
        hf_append(self->output, skip(&in));
        skip(&in);
    }
}

static size_t take(client *self, hf_bytes input)
{
    const cursor start = {input.data, input.data + input.size};
    cursor in = start;
    hf_bytes reply = skip(&in);
    if (reply.size == 0)
        return 0;
    if (reply.data[0] == '-')
        fail_refused(reply);
    if (!self->consumes) {
        count_confirmed(self, self->confirmed);
    } else if (reply.data[0] == ':') {
        in = start;
        self->tally->consumed += (uint64_t)enter(&in);
    } else {
        acknowledge_entries(self, start);
        ask_for_entries(self);
    }
    return reply.size;
}

const protocol resp_protocol = {"resp", greet, send_message, .take = take};
