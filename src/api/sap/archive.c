/* The zip is streamed, with the body as it is between two runs of headers. libzip cannot do that:
 * it seeks back in what it has written. The body's CRC comes from the download's first pass, since
 * Java's ZipInputStream refuses an uncompressed member whose CRC follows its data. */
#include "api/sap/archive.h"

#include "api/sap/fields.h"
#include "api/sap/lookup.h"
#include "api/sap/writer.h"
#include "base/text.h"

#include <zlib.h>

enum {
    LOCAL_HEADER = 0x04034b50,
    CENTRAL_HEADER = 0x02014b50,
    END_OF_DIRECTORY = 0x06054b50,
    ZIP_VERSION = 10, /* 1.0: no compression, and less than 4 GiB. */
};

typedef struct {
    const char *name;
    size_t offset, size;
    uLong crc;
} member;

typedef struct {
    hf_body_reply reply;
    member body;
    uint32_t dos_time;
    GString *headers, *before, *after;
} archive;

/* As java.util.Properties reads it. */
static void put_escaped(GString *out, hf_bytes text)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; at < end; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c >= ' ' && c <= '~') {
            g_string_append(out, strchr("\\=:#! ", *at) ? "\\" : "");
            g_string_append_c(out, *at);
            continue;
        }
        g_autofree gunichar2 *units = g_ucs4_to_utf16(&c, 1, NULL, NULL, NULL);
        g_string_append_printf(out, "\\u%04X", units[0]);
        if (c > G_MAXUINT16)
            g_string_append_printf(out, "\\u%04X", units[1]);
    }
}

static void put_header(GString *out, hf_bytes name, hf_value value)
{
    char number[HF_NUMBER_TEXT_SIZE];
    put_escaped(out, name);
    g_string_append_c(out, '=');
    if (value.type == HF_STRING && value.string.size > 0)
        put_escaped(out, value.string);
    else if (value.type == HF_BOOLEAN)
        g_string_append(out, value.boolean ? "true" : "false");
    else if (hf_is_integer(value))
        hf_sap_put_number(out, value.integer);
    else if (hf_is_real(value))
        g_string_append(out, hf_format_real(value.real, value.type == HF_FLOAT, number));
    g_string_append_c(out, '\n');
}

/* A later line takes the place of an earlier one with its name. */
static GString *headers_of(const hf_queued *queued, GDateTime *time)
{
    const hf_message *message = &queued->message;
    g_autofree char *date = g_date_time_format(time, "#%a %b %d %H:%M:%S UTC %Y\n");
    GString *out = g_string_new(date);
    if (message->content_type.size > 0)
        put_header(out, HF_LITERAL("Content-Type"), hf_sap_text(message->content_type));
    if (message->correlation_id.size > 0)
        put_header(out, HF_LITERAL(HF_SAP_CORRELATION_ID), hf_sap_text(message->correlation_id));
    hf_bytes rest = message->properties;
    hf_bytes name;
    for (hf_value value; hf_properties_next(&rest, &name, &value);)
        put_header(out, name, value);
    return out;
}

static uint32_t dos_time_of(GDateTime *time)
{
    int date = CLAMP(g_date_time_get_year(time) - 1980, 0, 127) << 9 |
               g_date_time_get_month(time) << 5 | g_date_time_get_day_of_month(time);
    int clock = g_date_time_get_hour(time) << 11 | g_date_time_get_minute(time) << 5 |
                g_date_time_get_second(time) / 2;
    return (uint32_t)date << 16 | (uint32_t)clock;
}

static void put_number(GString *out, size_t bytes, uint64_t number)
{
    for (size_t i = 0; i < bytes; i++)
        g_string_append_c(out, (char)(number >> (8 * i)));
}

static void put_member(GString *out, uint32_t signature, const member *file, uint32_t dos_time)
{
    put_number(out, 4, signature);
    if (signature == CENTRAL_HEADER)
        put_number(out, 2, ZIP_VERSION); /* Made by. */
    put_number(out, 2, ZIP_VERSION);     /* Needed. */
    put_number(out, 4, 0);               /* Flags and method. */
    put_number(out, 4, dos_time);
    put_number(out, 4, file->crc);
    put_number(out, 4, file->size); /* Compressed. */
    put_number(out, 4, file->size);
    put_number(out, 2, strlen(file->name));
    put_number(out, 2, 0); /* Extra fields. */
    if (signature == CENTRAL_HEADER) {
        put_number(out, 4, 0); /* Comment and disk. */
        put_number(out, 6, 0); /* Attributes. */
        put_number(out, 4, file->offset);
    }
    g_string_append(out, file->name);
}

static void put_end(GString *out, size_t members, size_t directory_offset, size_t directory_size)
{
    put_number(out, 4, END_OF_DIRECTORY);
    put_number(out, 4, 0);       /* Disks. */
    put_number(out, 2, members); /* On this disk. */
    put_number(out, 2, members);
    put_number(out, 4, directory_size);
    put_number(out, 4, directory_offset);
    put_number(out, 2, 0); /* Comment. */
}

static void add_content(member *file, hf_bytes bytes)
{
    file->crc = crc32_z(file->crc, (const Bytef *)bytes.data, bytes.size);
    file->size += bytes.size;
}

static hf_bytes describe(hf_body_reply *reply, const hf_queued *queued)
{
    archive *self = HF_OWNER(reply, archive, reply);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(queued->arrived_ms / 1000);
    self->dos_time = dos_time_of(time);
    self->headers = headers_of(queued, time);
    return HF_LITERAL("application/zip");
}

static void preview(hf_body_reply *reply, hf_bytes piece)
{
    add_content(&HF_OWNER(reply, archive, reply)->body, piece);
}

static void wrap(hf_body_reply *reply)
{
    archive *self = HF_OWNER(reply, archive, reply);
    put_member(self->before, LOCAL_HEADER, &self->body, self->dos_time);

    GString *out = self->after;
    member headers = {"headers.prop", .offset = self->before->len + self->body.size};
    add_content(&headers, hf_bytes_of(self->headers));
    put_member(out, LOCAL_HEADER, &headers, self->dos_time);
    hf_append(out, hf_bytes_of(self->headers));
    size_t directory = out->len;
    put_member(out, CENTRAL_HEADER, &self->body, self->dos_time);
    put_member(out, CENTRAL_HEADER, &headers, self->dos_time);
    put_end(out, 2, headers.offset + directory, out->len - directory);

    reply->before = hf_bytes_of(self->before);
    reply->after = hf_bytes_of(out);
}

static void release(void *state)
{
    archive *self = state;
    hf_body_reply_end(&self->reply);
    hf_string_free(self->headers);
    g_string_free(self->before, true);
    g_string_free(self->after, true);
    g_free(self);
}

bool hf_sap_send_archive(hf_sap_request *request, uint64_t id, G_GNUC_UNUSED hf_err *err)
{
    archive *self = g_new(archive, 1);
    *self = (archive){.reply = {.describe = describe, .preview = preview, .wrap = wrap},
                      .body.name = "body",
                      .before = g_string_new(NULL),
                      .after = g_string_new(NULL)};
    hf_sap_attach(request, self, release);
    hf_sap_send_body(request, &self->reply, id);
    return true;
}
