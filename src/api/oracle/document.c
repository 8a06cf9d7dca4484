#include "api/oracle/document.h"

#include "api/handler.h"
#include "base/json_writer.h"
#include "base/text.h"

static void put_tag(GString *out, const char *opening, const char *name)
{
    hf_append(out, hf_text(opening));
    hf_append(out, hf_text(name));
    hf_append(out, HF_LITERAL(">"));
}

static void begin_value(hf_oracle_document *document, const char *name)
{
    GString *out = document->out;
    if (document->format == HF_ORACLE_XML) {
        put_tag(out, "<", name);
        return;
    }
    if (document->depth == 0)
        return;
    if (out->len != document->open[document->depth - 1].inside)
        hf_append(out, HF_LITERAL(","));
    if (document->open[document->depth - 1].shape == HF_DOC_OBJECT) {
        hf_json_append_string(out, hf_text(name));
        hf_append(out, HF_LITERAL(":"));
    }
}

static void end_value(hf_oracle_document *document, const char *name)
{
    if (document->format == HF_ORACLE_XML)
        put_tag(document->out, "</", name);
}

void hf_document_begin(hf_oracle_document *document, const hf_oracle_request *request,
                       const char *name, hf_oracle_shape shape)
{
    document->call = request->call;
    document->format = request->format;
    document->out = g_string_new(request->format == HF_ORACLE_XML ? HF_XML_DECLARATION : "");
    document->depth = 0;
    hf_document_open(document, name, shape);
}

void hf_document_open(hf_oracle_document *document, const char *name, hf_oracle_shape shape)
{
    HF_ASSERT(document->depth < G_N_ELEMENTS(document->open));
    size_t start = document->out->len;
    if (document->format == HF_ORACLE_JSON || shape != HF_DOC_REPEATED)
        begin_value(document, name);
    if (document->format == HF_ORACLE_JSON)
        g_string_append_c(document->out, shape == HF_DOC_OBJECT ? '{' : '[');
    document->open[document->depth++] = (hf_oracle_level){name, shape, start, document->out->len};
}

void hf_document_close(hf_oracle_document *document)
{
    hf_oracle_level level = document->open[--document->depth];
    if (level.shape == HF_DOC_WRAPPED && document->depth > 0 && document->out->len == level.inside)
        g_string_truncate(document->out, level.start);
    else if (document->format == HF_ORACLE_JSON)
        g_string_append_c(document->out, level.shape == HF_DOC_OBJECT ? '}' : ']');
    else if (level.shape != HF_DOC_REPEATED)
        end_value(document, level.name);
}

void hf_document_text(hf_oracle_document *document, const char *name, hf_bytes text)
{
    if (!text.data)
        return;
    begin_value(document, name);
    if (document->format == HF_ORACLE_XML)
        hf_append_xml(document->out, text);
    else
        hf_json_append_string(document->out, text);
    end_value(document, name);
}

static void put_literal(hf_oracle_document *document, const char *name, hf_bytes literal)
{
    begin_value(document, name);
    hf_append(document->out, literal);
    end_value(document, name);
}

void hf_document_number(hf_oracle_document *document, const char *name, int64_t number)
{
    char digits[HF_NUMBER_TEXT_SIZE];
    put_literal(document, name, hf_decimal(number, digits));
}

void hf_document_flag(hf_oracle_document *document, const char *name, bool flag)
{
    put_literal(document, name, hf_text(flag ? "true" : "false"));
}

static void append_segment(GString *link, hf_bytes segment)
{
    g_autofree char *escaped = g_uri_escape_bytes((const guint8 *)segment.data, segment.size, NULL);
    g_string_append(g_string_append_c(link, '/'), escaped);
}

GString *hf_oracle_link(const hf_call *call, const char *collection, hf_bytes member)
{
    GString *link = g_string_new(NULL);
    append_segment(link, hf_call_parameter(call, "instance"));
    g_string_append(g_string_append(link, "/api/v1/"), collection);
    if (member.data)
        append_segment(link, member);
    return link;
}

void hf_document_link(hf_oracle_document *document, const char *collection, hf_bytes member)
{
    g_autoptr(GString) link = hf_oracle_link(document->call, collection, member);
    hf_document_text(document, "canonicalLink", hf_bytes_of(link));
}

static void close_all(hf_oracle_document *document)
{
    while (document->depth > 0)
        hf_document_close(document);
}

static const char *content_type(const hf_oracle_document *document)
{
    return document->format == HF_ORACLE_XML ? "application/xml" : "application/json";
}

bool hf_document_reply(hf_oracle_document *document, int status)
{
    close_all(document);
    g_autoptr(GString) out = g_steal_pointer(&document->out);
    hf_reply(document->call, status, content_type(document), hf_bytes_of(out));
    return true;
}

/* Listings. */

enum { SLICE_ENTRIES = 1000, SLICE_BYTES = 128 * 1024 };

/* Only the root may be wrapped and open, since no other can be left out after this. */
static bool spool_text(hf_oracle_listing *listing)
{
    hf_oracle_document *document = &listing->document;
    if (listing->reply.source.size + document->out->len > HF_ORACLE_MAX_DOCUMENT_BYTES)
        return hf_oracle_fail(&listing->request, HF_OC_NO_RESOURCES,
                              "this list is longer than %d bytes; ask for a part of it",
                              HF_ORACLE_MAX_DOCUMENT_BYTES);
    for (hf_oracle_level *level = document->open; level < document->open + document->depth; level++)
        level->inside = level->inside == document->out->len ? 0 : SIZE_MAX;
    return hf_spool_add(&listing->reply, document->out, &listing->request.err);
}

static void write_slice(hf_task *task)
{
    hf_oracle_listing *listing = HF_OWNER(task, hf_oracle_listing, task);
    hf_oracle_request *request = &listing->request;
    if (!hf_tenant_check(hf_call_tenant(request->call), &request->err)) {
        hf_oracle_reply_error(request);
        return;
    }
    bool more = true;
    for (size_t i = 0; more && i < SLICE_ENTRIES && listing->document.out->len < SLICE_BYTES; i++)
        more = listing->step(listing);
    if (!more)
        close_all(&listing->document);
    if (!spool_text(listing))
        hf_oracle_reply_error(request);
    else if (more)
        hf_task_yield(hf_call_runtime(request->call), task);
    else
        hf_spool_reply(&listing->reply, 200, content_type(&listing->document));
}

static void end_listing(void *state, hf_reply_fate fate G_GNUC_UNUSED)
{
    hf_oracle_listing *listing = state;
    hf_task_cancel(&listing->task);
    hf_string_free(listing->document.out);
    hf_spool_clear(&listing->reply);
    g_free(listing);
}

bool hf_oracle_list(hf_oracle_request *request, hf_oracle_document *document,
                    bool (*step)(hf_oracle_listing *listing))
{
    static const hf_call_hooks hooks = {.ended = end_listing};
    hf_oracle_listing *listing = g_new(hf_oracle_listing, 1);
    *listing = (hf_oracle_listing){.request = *request,
                                   .document = *document,
                                   .step = step,
                                   .reply.call = request->call,
                                   .task.run = write_slice};
    hf_call_attach(request->call, &hooks, listing);
    write_slice(&listing->task);
    return true;
}
