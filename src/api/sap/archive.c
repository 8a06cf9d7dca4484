/* A large body takes long to checksum, so the zip is made off the loop. If the call ends meanwhile,
 * the work runs to its end and then frees itself. */
#include "api/sap/archive.h"

#include "api/sap/fields.h"
#include "api/sap/lookup.h"
#include "api/sap/writer.h"
#include "base/text.h"

#include <zip.h>

typedef struct {
    hf_work work;
    hf_sap_request *request; /* NULL once the call has ended. */
    bool working;
    GString *body, *headers, *zip;
    bool made;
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
static GString *headers_of(const hf_queued *queued)
{
    const hf_message *message = &queued->message;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(queued->arrived_ms / 1000);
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

static bool add_member(zip_t *zip, const char *name, const GString *content)
{
    zip_source_t *source = zip_source_buffer(zip, content->str, content->len, 0);
    zip_int64_t index = source ? zip_file_add(zip, name, source, 0) : -1;
    if (index < 0)
        zip_source_free(source);
    return index >= 0 && zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0;
}

static bool read_all(zip_source_t *source, GString *out)
{
    zip_stat_t stat;
    if (zip_source_stat(source, &stat) != 0 || zip_source_open(source) != 0)
        return false;
    g_string_set_size(out, stat.size);
    bool whole = zip_source_read(source, out->str, out->len) == (zip_int64_t)out->len;
    return zip_source_close(source) == 0 && whole;
}

static void make(hf_work *work)
{
    archive *self = HF_OWNER(work, archive, work);
    zip_source_t *buffer = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = buffer ? zip_open_from_source(buffer, ZIP_TRUNCATE, NULL) : NULL;
    if (zip) {
        zip_source_keep(buffer);
        if (add_member(zip, "body", self->body) && add_member(zip, "headers.prop", self->headers) &&
            zip_close(zip) == 0)
            self->made = read_all(buffer, self->zip);
        else
            zip_discard(zip);
    }
    zip_source_free(buffer);
}

static void release(void *state)
{
    archive *self = state;
    self->request = NULL;
    if (self->working)
        return;
    g_string_free(self->body, true);
    g_string_free(self->headers, true);
    g_string_free(self->zip, true);
    g_free(self);
}

static void on_made(hf_work *work)
{
    archive *self = HF_OWNER(work, archive, work);
    self->working = false;
    if (!self->request)
        release(self);
    else if (self->made)
        hf_sap_reply_download(self->request, "application/zip", hf_bytes_of(self->zip));
    else
        hf_refuse(self->request->call, &(hf_err){HF_E_MEMORY_FULL, "no memory for the zip"});
}

void hf_sap_keep_archive(hf_sap_request *request, const hf_queued *queued)
{
    hf_bytes body = queued->message.body;
    archive *self = g_new(archive, 1);
    *self = (archive){.work = {make, on_made},
                      .request = request,
                      .body = g_string_new_len(body.data, (gssize)body.size),
                      .headers = headers_of(queued),
                      .zip = g_string_new(NULL)};
    hf_sap_attach(request, self, release);
}

bool hf_sap_send_archive(hf_sap_request *request, G_GNUC_UNUSED uint64_t id,
                         G_GNUC_UNUSED hf_err *err)
{
    archive *self = hf_sap_state_of(request, release);
    self->working = true;
    hf_offload(hf_broker_runtime(hf_call_broker(request->call)), HF_LANE_DECODE, &self->work);
    return true;
}
