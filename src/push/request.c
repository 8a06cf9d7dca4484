#include "push/request.h"

#include "base/json.h"

#include <gnutls/crypto.h>
#include <math.h>
#include <sodium.h>

#define SECRET_PREFIX "whsec_"

enum { MAX_DIGITS = 20, SHA256_BYTES = 32 };

/* The result lies in space. */
static hf_bytes decimal(uint64_t value, char space[MAX_DIGITS])
{
    size_t start = MAX_DIGITS;
    do
        space[--start] = (char)('0' + value % 10);
    while (value /= 10);
    return (hf_bytes){space + start, MAX_DIGITS - start};
}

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

static void add_optional(GString *headers, const char *name, hf_bytes value)
{
    if (value.size > 0)
        hf_add_header(headers, hf_text(name), value);
}

static void add_number(GString *headers, const char *name, uint64_t value)
{
    char space[MAX_DIGITS];
    hf_add_header(headers, hf_text(name), decimal(value, space));
}

/* Ids are unique only within a tenant. A dot would be ambiguous in what is signed. */
const char *hf_webhook_id(const char *tenant, uint64_t id, char out[HF_WEBHOOK_ID_SIZE])
{
    char space[MAX_DIGITS];
    hf_bytes digits = decimal(id, space);
    char *end = mempcpy(out, tenant, MIN(strlen(tenant), HF_WEBHOOK_ID_SIZE - MAX_DIGITS - 2));
    *end++ = '-';
    *(char *)mempcpy(end, digits.data, digits.size) = '\0';
    return g_strdelimit(out, ".", '~');
}

hf_bytes hf_push_content_type(const hf_message *message)
{
    if (message->content_type.size > 0)
        return message->content_type;
    return hf_text(message->kind == HF_BODY_TEXT ? "text/plain; charset=utf-8"
                                                 : "application/octet-stream");
}

/* In printable ASCII, which every HTTP server reads in the same way. text is UTF-8. */
static void add_json_string(GString *out, hf_bytes text)
{
    g_string_append_c(out, '"');
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at)) {
        gunichar c = g_ascii_isprint(*at) ? (gunichar)*at : g_utf8_get_char(at);
        if (c == '"' || c == '\\')
            g_string_append_c(out, '\\');
        if (g_ascii_isprint(*at))
            g_string_append_c(out, *at);
        else if (c < 0x10000)
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
    }
    g_string_append_c(out, '"');
}

static void add_json_value(GString *out, hf_value value)
{
    if (value.type == HF_STRING) {
        add_json_string(out, value.string);
    } else if (hf_is_integer(value)) {
        char space[MAX_DIGITS];
        uint64_t bits = (uint64_t)value.integer;
        hf_append(out, hf_text(value.integer < 0 ? "-" : ""));
        hf_append(out, decimal(value.integer < 0 ? -bits : bits, space));
    } else if (value.type == HF_BOOLEAN) {
        hf_append(out, hf_text(value.boolean ? "true" : "false"));
    } else if (value.type == HF_NULL) {
        hf_append(out, HF_LITERAL("null"));
    } else if (isfinite(value.real)) {
        g_autoptr(json_object) number = hf_json_real(value.real, value.type == HF_FLOAT);
        hf_append(out, hf_json_text(number));
    } else {
        const char *infinity = value.real < 0 ? "-Infinity" : "Infinity";
        add_json_string(out, hf_text(isnan(value.real) ? "NaN" : infinity));
    }
}

static void add_properties(GString *headers, hf_bytes properties)
{
    hf_bytes name;
    hf_value value;
    bool any = false;
    for (; hf_properties_next(&properties, &name, &value); any = true) {
        hf_append(headers, any ? HF_LITERAL(",") : HF_LITERAL("Holdfast-Properties: {"));
        add_json_string(headers, name);
        g_string_append_c(headers, ':');
        add_json_value(headers, value);
    }
    if (any)
        hf_append(headers, HF_LITERAL("}\0"));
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
    add_optional(headers, "Holdfast-Entry-Key", queued->entry_key);
    if (message->priority != HF_DEFAULT_PRIORITY)
        add_number(headers, "Holdfast-Priority", message->priority);
    add_properties(headers, message->properties);
}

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
    char space[MAX_DIGITS];
    hf_bytes time = decimal((uint64_t)(now_ms / 1000), space);
    hf_add_header(headers, HF_LITERAL("Idempotency-Key"), hf_text(id));
    hf_add_header(headers, HF_LITERAL("webhook-id"), hf_text(id));
    hf_add_header(headers, HF_LITERAL("webhook-timestamp"), time);
    if (key)
        add_signature(headers, hf_text(id), time, body, key);
}
