#include "base/text.h"
#include "cli/client.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/values.h"
#include "core/message.h"
#include "server/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void declare(hf_options *options)
{
    static const hf_option table[] = {
        {"content-type", "TYPE", "Default: text/plain if UTF-8, else application/octet-stream"},
        {"correlation-id", "ID", "Ties the message to others"},
        {"key", "KEY", "The message's group (JMSXGroupID)"},
        {"priority", "0-9", "Higher goes first (default: 4)"},
        {"delay", "DURATION", "Deliver it no sooner than this"},
        {"ttl", "DURATION", "Let it expire after this"},
        {"idempotency-key", "KEY", "A repeat of the send with this key stores nothing"},
        {"property", "NAME=VALUE", "A string; NAME:=VALUE is a number or boolean; repeatable"},
        {"json", NULL, "Print the server's reply as JSON"},
        {0},
    };
    hf_options_declare_all(options, table);
    hf_target_declare(options);
}

/* A number or a boolean, as JSON spells it. */
static json_object *typed_value(const char *text, hf_err *err)
{
    g_autofree char *wrapped = g_strdup_printf("{\"value\":%s}", text);
    g_autoptr(json_object) object = hf_json_parse_object(hf_text(wrapped), err);
    json_object *value = json_object_object_get(object, "value");
    json_type type = json_object_get_type(value);
    if ((type == json_type_int || type == json_type_double || type == json_type_boolean) &&
        json_object_object_length(object) == 1)
        return json_object_get(value);
    hf_err_set(err, HF_E_INVALID, "'%.100s' is not a number, true or false", text);
    return NULL;
}

static bool add_property(json_object *properties, const char *text, hf_err *err)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return hf_fail(err, HF_E_INVALID, "expected NAME=VALUE or NAME:=VALUE");
    if (!hf_is_utf8(hf_text(text)))
        return hf_fail(err, HF_E_INVALID, "it is not UTF-8");

    bool typed = equals[-1] == ':';
    g_autofree char *name = g_strndup(text, (size_t)(equals - text) - typed);
    if (json_object_object_get(properties, name))
        return hf_fail(err, HF_E_INVALID, "%s is given twice", name);
    json_object *value = typed ? typed_value(equals + 1, err) : json_object_new_string(equals + 1);
    if (value)
        json_object_object_add(properties, name, value);
    return value;
}

/* What the options say about the message, as far as it needs converting. */
typedef struct {
    int64_t priority, delay_ms, ttl_ms;
    json_object *properties;
} envelope;

static bool read_envelope(const hf_options *options, envelope *read, hf_err *err)
{
    for (const char *const *text = hf_options_all(options, "property"); *text; text++)
        if (!add_property(read->properties, *text, err))
            return hf_wrap(err, "--property %.100s", *text);
    return hf_option_integer(options, "priority", 0, HF_PRIORITY_COUNT - 1, &read->priority, err) &&
           hf_option_duration(options, "delay", &read->delay_ms, err) &&
           hf_option_duration(options, "ttl", &read->ttl_ms, err);
}

static GString *read_body(const char *operand, hf_err *err)
{
    const char *path = g_strcmp0(operand, "-") == 0 ? NULL : operand;
    if (!path && isatty(STDIN_FILENO))
        (void)fputs("Type the message, and end it with Ctrl-D.\n", stderr);
    return hf_read_file(path, HF_MAX_BODY_BYTES, err);
}

static json_object *post(hf_client *client, const hf_options *options, const envelope *given,
                         hf_bytes body, hf_err *err)
{
    const char *content_type = hf_options_get(options, "content-type");
    if (!content_type)
        content_type = hf_is_utf8(body) ? "text/plain" : "application/octet-stream";
    g_autofree char *priority = g_strdup_printf("%" PRId64, given->priority);
    g_autofree char *delay_ms = g_strdup_printf("%" PRId64, given->delay_ms);
    g_autofree char *ttl_ms = g_strdup_printf("%" PRId64, given->ttl_ms);
    const hf_header headers[] = {
        {"Content-Type", content_type},
        {"Idempotency-Key", hf_options_get(options, "idempotency-key")},
        {"Holdfast-Correlation-Id", hf_options_get(options, "correlation-id")},
        {"Holdfast-Key", hf_options_get(options, "key")},
        {"Holdfast-Priority", priority},
        {"Holdfast-Delay-Ms", delay_ms},
        {"Holdfast-Ttl-Ms", ttl_ms},
        {"Holdfast-Properties", hf_json_text(given->properties).data},
        {0},
    };
    hf_request request = {.method = "POST",
                          .queue = hf_options_operand(options, 0),
                          .suffix = "/messages",
                          .headers = headers,
                          .body = body};
    return hf_client_call(client, &request, err);
}

static bool send_message(const hf_options *options, hf_err *err)
{
    g_autoptr(json_object) properties = json_object_new_object();
    envelope given = {.priority = HF_DEFAULT_PRIORITY, .properties = properties};
    g_autoptr(hf_client) client = NULL;
    g_autoptr(GString) body = NULL;
    g_autoptr(json_object) reply = NULL;
    json_object *id = NULL;
    if (!read_envelope(options, &given, err) || !(client = hf_client_new(options, err)) ||
        !(body = read_body(hf_options_operand(options, 1), err)) ||
        !(reply = post(client, options, &given, hf_bytes_of(body), err)) ||
        !(id = hf_reply_member(reply, "id", json_type_string, err)))
        return false;

    bool as_json = hf_options_has(options, "json");
    if (!as_json && json_object_object_get(reply, "duplicate"))
        (void)fputs("holdfast: a duplicate; nothing was stored, and the id is the original's\n",
                    stderr);
    return hf_print(as_json ? hf_json_text(reply) : hf_json_bytes(id), err) ||
           hf_wrap(err, "the message is stored as %s", json_object_get_string(id));
}

const hf_command hf_send_command = {
    .name = "send",
    .operands = "QUEUE [FILE]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "Send a file or standard input, byte for byte, as one message",
    .epilogue = "Prints the message's id once the message is on the server's disk.\n"
                "\n"
                "Examples:\n"
                "  echo hello | holdfast send orders\n"
                "  holdfast send orders order.json --content-type application/json --delay 90s\n"
                "  holdfast send orders order.xml --property region=EU --property total:=99.5\n",
    .declare = declare,
    .run = send_message,
};
