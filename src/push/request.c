#include "push/request.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "core/value_json.h"
#include "push/format.h"

#include <gnutls/crypto.h>
#include <sodium.h>

#define SECRET_PREFIX "whsec_"

enum {
    SHA256_BYTES = 32,
    USUAL_HEADER_BYTES = 500,
    MAX_TYPES_BYTES = 2048,
    MAX_TYPED_BODY_BYTES = 256 * 1024,
};

void hf_add_header(GString *headers, hf_bytes name, hf_bytes value)
{
    hf_append(headers, name);
    /* This is how libcurl is told to send an empty value. */
    hf_append(headers, value.size > 0 ? HF_LITERAL(": ") : HF_LITERAL(";"));
    for (size_t i = 0; i < value.size; i++) {
        if (g_ascii_iscntrl(value.data[i]))
            g_string_append_printf(headers, "%%%02X", (unsigned)value.data[i]);
        else
            g_string_append_c(headers, value.data[i]);
    }
    g_string_append_c(headers, '\0');
}

static hf_bytes take_line(hf_bytes *lines)
{
    hf_bytes line = {lines->data, strlen(lines->data) + 1};
    *lines = hf_after(*lines, line.size);
    return line;
}

static hf_bytes name_of(hf_bytes line)
{
    return (hf_bytes){line.data, strcspn(line.data, ":;")};
}

static bool has_namesake(hf_bytes lines, hf_bytes line)
{
    while (lines.size > 0)
        if (hf_equal_ignoring_case(name_of(take_line(&lines)), name_of(line)))
            return true;
    return false;
}

GString *hf_join_headers(hf_bytes first, hf_bytes second)
{
    GString *headers = g_string_sized_new(USUAL_HEADER_BYTES);
    hf_append(headers, first);
    while (second.size > 0) {
        hf_bytes line = take_line(&second);
        if (!has_namesake(first, line))
            hf_append(headers, line);
    }
    return headers;
}

static void add_optional(GString *headers, const char *name, hf_bytes value)
{
    if (value.size > 0)
        hf_add_header(headers, hf_text(name), value);
}

static void add_number(GString *headers, const char *name, uint64_t value)
{
    char digits[HF_MAX_DIGITS];
    size_t count = (size_t)(hf_put_digits(digits, value) - digits);
    hf_add_header(headers, hf_text(name), (hf_bytes){digits, count});
}

/* Ids are unique only within a tenant. A dot would be ambiguous in what is signed. */
const char *hf_webhook_id(const char *tenant, uint64_t id, char out[HF_WEBHOOK_ID_SIZE])
{
    char *end = mempcpy(out, tenant, MIN(strlen(tenant), HF_WEBHOOK_ID_SIZE - HF_MAX_DIGITS - 2));
    *end++ = '-';
    *hf_put_digits(end, id) = '\0';
    return g_strdelimit(out, ".", '~');
}

static void add_json(GString *headers, const char *name, const GString *json)
{
    hf_append(headers, hf_text(name));
    hf_append(headers, HF_LITERAL(": "));
    hf_json_append_ascii(headers, json->str);
    g_string_append_c(headers, '\0');
}

/* Accepts NULL. Few receivers need the types, and many would refuse a long header. */
static void add_types(GString *headers, const char *name, const GString *types)
{
    if (types && types->len <= MAX_TYPES_BYTES)
        add_json(headers, name, types);
}

static void add_properties(GString *headers, hf_bytes properties)
{
    if (properties.size == 0)
        return;
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GString) types = hf_properties_to_json(values, NULL, properties);
    add_json(headers, "Holdfast-Properties", values);
    add_types(headers, "Holdfast-Property-Types", types);
}

void hf_add_message_headers(GString *headers, const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    add_number(headers, "Holdfast-Id", queued->id);
    add_number(headers, "Holdfast-Retries", queued->retries);
    add_optional(headers, "Holdfast-Redelivered", hf_text(queued->redelivered ? "true" : "false"));
    add_optional(headers, "Holdfast-Correlation-Id", message->correlation_id);
    add_optional(headers, "Holdfast-Key", message->key);
    add_optional(headers, "Holdfast-Type", message->type);
    add_optional(headers, "Holdfast-Reply-To", message->reply_to);
    if (message->reply_to.size > 0 && message->reply_kind == HF_TOPIC)
        add_optional(headers, "Holdfast-Reply-To-Kind", HF_LITERAL("topic"));
    add_optional(headers, "Holdfast-Topic", message->topic);
    add_optional(headers, "Holdfast-Entry-Key", queued->entry_key);
    if (message->priority != HF_DEFAULT_PRIORITY)
        add_number(headers, "Holdfast-Priority", message->priority);
    add_properties(headers, message->properties);
}

static hf_bytes content_type_of(const hf_message *message)
{
    if (hf_has_items(message->kind))
        return HF_LITERAL("application/json");
    if (message->content_type.size > 0)
        return message->content_type;
    if (message->kind == HF_BODY_OBJECT)
        return HF_LITERAL(HF_SERIALIZED_OBJECT);
    return hf_text(message->kind == HF_BODY_TEXT ? "text/plain; charset=utf-8"
                                                 : "application/octet-stream");
}

static void add_native_headers(GString *headers, G_GNUC_UNUSED const char *listener,
                               const hf_queued *queued, G_GNUC_UNUSED int64_t now_ms)
{
    hf_body_kind kind = queued->message.kind;
    hf_add_header(headers, HF_LITERAL("Content-Type"), content_type_of(&queued->message));
    if (kind != HF_BODY_TEXT && kind != HF_BODY_BYTES)
        add_optional(headers, "Holdfast-Kind", hf_text(hf_body_kind_name(kind)));
    if (hf_has_items(kind) && queued->message.body.size <= MAX_TYPED_BODY_BYTES) {
        g_autoptr(GString) values = g_string_new(NULL);
        g_autoptr(GString) types = hf_items_to_json(values, NULL, &queued->message);
        add_types(headers, "Holdfast-Item-Types", types);
    }
    hf_add_message_headers(headers, queued);
}

static void add_native_body(hf_body_kind kind, hf_bytes body, GString *out)
{
    if (!hf_has_items(kind)) {
        hf_append(out, body);
        return;
    }
    GString *types = hf_items_to_json(out, NULL, &(hf_message){.kind = kind, .body = body});
    hf_string_free(types);
}

const hf_push_format hf_native_push_format = {"native", "Holdfast-Redelivered", add_native_headers,
                                              add_native_body};

GBytes *hf_signing_key(const char *secret, hf_err *err)
{
    if (!*secret) {
        hf_err_set(err, HF_E_INVALID, "the secret is empty");
        return NULL;
    }
    if (!g_str_has_prefix(secret, SECRET_PREFIX))
        return g_bytes_new(secret, strlen(secret));

    const char *text = secret + strlen(SECRET_PREFIX);
    unsigned char *key = g_malloc(strlen(secret));
    size_t size = 0;
    if (sodium_base642bin(key, strlen(secret), text, strlen(text), "= ", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0 &&
        size > 0)
        return g_bytes_new_take(key, size);
    g_free(key);
    hf_err_set(err, HF_E_INVALID, "what follows " SECRET_PREFIX " in a secret must be base64");
    return NULL;
}

/* GnuTLS uses the processor's SHA instructions, which libsodium does not. */
static void add_signature(GString *headers, hf_bytes id, hf_bytes time, hf_bytes body, GBytes *key)
{
    gnutls_hmac_hd_t state = NULL;
    int status = gnutls_hmac_init(&state, GNUTLS_MAC_SHA256, g_bytes_get_data(key, NULL),
                                  g_bytes_get_size(key));
    HF_ASSERT(status == 0);
    const hf_bytes parts[] = {id, HF_LITERAL("."), time, HF_LITERAL("."), body};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        gnutls_hmac(state, parts[i].data, parts[i].size);
    unsigned char digest[SHA256_BYTES];
    gnutls_hmac_deinit(state, digest);

    char text[sizeof "v1," + 2 * sizeof digest] = "v1,";
    sodium_bin2base64(text + strlen(text), sizeof text - strlen(text), digest, sizeof digest,
                      sodium_base64_VARIANT_ORIGINAL);
    hf_add_header(headers, HF_LITERAL("webhook-signature"), hf_text(text));
}

void hf_add_webhook_headers(GString *headers, const char *id, int64_t now_ms, hf_bytes body,
                            GBytes *key)
{
    char space[HF_NUMBER_TEXT_SIZE];
    hf_bytes time = hf_decimal(now_ms / 1000, space);
    hf_add_header(headers, HF_LITERAL("Idempotency-Key"), hf_text(id));
    hf_add_header(headers, HF_LITERAL("webhook-id"), hf_text(id));
    hf_add_header(headers, HF_LITERAL("webhook-timestamp"), time);
    if (key)
        add_signature(headers, hf_text(id), time, body, key);
}
