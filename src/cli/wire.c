#include "cli/wire.h"

#include <curl/curl.h>
#include <llhttp.h>

enum { READ_BYTES = 64 * 1024 };

struct hf_wire {
    hf_client *client;
    CURL *curl;
    curl_socket_t socket;
    hf_bytes unsent;
    llhttp_t parser;
    GString *body;
    int status; /* 0 until the reply is whole. */
};

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    hf_append(HF_OWNER(parser, hf_wire, parser)->body, (hf_bytes){data, size});
    return HPE_OK;
}

static int on_complete(llhttp_t *parser)
{
    HF_OWNER(parser, hf_wire, parser)->status = parser->status_code;
    return HPE_OK;
}

hf_wire *hf_wire_open(hf_client *client, hf_err *err)
{
    static const llhttp_settings_t settings = {.on_body = on_body,
                                               .on_message_complete = on_complete};
    CURL *curl = hf_client_connect(client, err);
    if (!curl)
        return NULL;
    hf_wire *wire = g_new(hf_wire, 1);
    *wire = (hf_wire){.client = client, .curl = curl, .body = g_string_new(NULL)};
    curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &wire->socket);
    llhttp_init(&wire->parser, HTTP_RESPONSE, &settings);
    return wire;
}

void hf_wire_close(hf_wire *wire)
{
    curl_easy_cleanup(wire->curl);
    g_string_free(wire->body, true);
    g_free(wire);
}

int hf_wire_socket(const hf_wire *wire)
{
    return wire->socket;
}

static bool fail_as_lost(const hf_wire *wire, const char *reason, hf_err *err)
{
    return hf_fail(err, HF_E_UNAVAILABLE, "lost a connection to %s: %s",
                   hf_client_url(wire->client), reason);
}

static bool write_some(hf_wire *wire, hf_err *err)
{
    for (size_t count = 0; wire->unsent.size > 0; wire->unsent = hf_after(wire->unsent, count)) {
        CURLcode result = curl_easy_send(wire->curl, wire->unsent.data, wire->unsent.size, &count);
        if (result != CURLE_OK)
            return result == CURLE_AGAIN || fail_as_lost(wire, curl_easy_strerror(result), err);
    }
    return true;
}

static bool read_some(hf_wire *wire, hf_err *err)
{
    char buffer[READ_BYTES];
    for (size_t count = 0; wire->status == 0;) {
        CURLcode result = curl_easy_recv(wire->curl, buffer, sizeof buffer, &count);
        if (result != CURLE_OK)
            return result == CURLE_AGAIN || fail_as_lost(wire, curl_easy_strerror(result), err);
        if (count == 0)
            return fail_as_lost(wire, "the server closed it", err);
        if (llhttp_execute(&wire->parser, buffer, count) != HPE_OK)
            return fail_as_lost(wire, llhttp_get_error_reason(&wire->parser), err);
    }
    return true;
}

bool hf_wire_ask(hf_wire *wire, hf_bytes request, hf_err *err)
{
    g_string_truncate(wire->body, 0);
    wire->status = 0;
    wire->unsent = request;
    return write_some(wire, err);
}

bool hf_wire_is_writing(const hf_wire *wire)
{
    return wire->unsent.size > 0;
}

/* Reading comes first: a refusal may arrive before the request is out. */
bool hf_wire_advance(hf_wire *wire, hf_bytes *reply, hf_err *err)
{
    *reply = (hf_bytes){0};
    if (!read_some(wire, err))
        return false;
    if (wire->status == 0)
        return write_some(wire, err);
    *reply = hf_bytes_of(wire->body);
    return wire->status / 100 == 2 || hf_client_refusal(wire->client, wire->status, *reply, err);
}
