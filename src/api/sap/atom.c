/* atom.c: rows in OData 2's Atom. A row's URL is already encoded, and needs no escapes. */
#include "api/sap/writer.h"
#include "base/text.h"

#define NAMESPACES                                                                \
    " xmlns=\"http://www.w3.org/2005/Atom\" xmlns:m=\"" HF_SAP_METADATA_NAMESPACE \
    "\" xmlns:d=\"" HF_SAP_DATA_NAMESPACE "\" xml:base=\""

static void put_heading(GString *out, const hf_sap_writer *writer, const char *title)
{
    HF_SAP_PUT(out, "</id><title type=\"text\">", title, "</title><updated>", writer->now,
               "</updated><author><name/></author>");
}

static void head(const hf_sap_request *request, GString *out)
{
    const hf_sap_writer *writer = request->writer;
    g_string_append(out, HF_SAP_XML_DECLARATION);
    if (request->single)
        return;
    HF_SAP_PUT(out, "<feed", NAMESPACES, writer->root, "\"><id>", writer->root, writer->path);
    put_heading(out, writer, request->target.entity->set);
    HF_SAP_PUT(out, "<link rel=\"self\" href=\"", writer->path, "\"/>");
    if (request->inline_count) {
        hf_sap_put_number(g_string_append(out, "<m:count>"), (int64_t)writer->count);
        g_string_append(out, "</m:count>");
    }
}

static void tail(const hf_sap_request *request, GString *out)
{
    if (request->single)
        return;
    if (request->writer->next) {
        hf_append_xml(g_string_append(out, "<link rel=\"next\" href=\""),
                      hf_text(request->writer->next));
        g_string_append(out, "\"/>");
    }
    g_string_append(out, "</feed>");
}

static void begin_row(hf_sap_writer *writer, const hf_sap_entity *entity, bool outermost)
{
    GString *out = writer->out;
    if (outermost)
        HF_SAP_PUT(out, "<entry", NAMESPACES, writer->root, "\"><id>", writer->url->str);
    else
        HF_SAP_PUT(out, "<entry><id>", writer->url->str);
    put_heading(out, writer, entity->set);
    HF_SAP_PUT(out, "<category term=\"", HF_SAP_SCHEMA, ".", entity->type, "\" scheme=\"",
               HF_SAP_DATA_NAMESPACE, "/scheme\"/><link rel=\"edit\" href=\"", writer->url->str,
               "\"/>");
}

static void open_link(hf_sap_writer *writer, const hf_sap_link *link, const char *ending)
{
    HF_SAP_PUT(writer->out, "<link rel=\"", HF_SAP_DATA_NAMESPACE, "/related/", link->name,
               "\" title=\"", link->name, "\" href=\"", writer->url->str, "/", link->name,
               "\" type=\"application/atom+xml;type=", link->to_many ? "feed\"" : "entry\"",
               ending);
}

static void deferred_link(hf_sap_writer *writer, const hf_sap_link *link)
{
    open_link(writer, link, "/>");
}

static void begin_link(hf_sap_writer *writer, const hf_sap_link *link)
{
    open_link(writer, link, "><m:inline>");
    if (!link->to_many)
        return;
    HF_SAP_PUT(writer->out, "<feed><id>", writer->url->str, "/", link->name);
    put_heading(writer->out, writer, link->name);
}

static void end_link(hf_sap_writer *writer, const hf_sap_link *link)
{
    HF_SAP_PUT(writer->out, link->to_many ? "</feed>" : "", "</m:inline></link>");
}

/* A stream's content is elsewhere, so its properties stand beside it. */
static void begin_properties(hf_sap_writer *writer, const hf_sap_entity *entity)
{
    if (entity->download.handler)
        HF_SAP_PUT(writer->out, "<content type=\"application/octet-stream\" src=\"",
                   writer->url->str, "/$value\"/><m:properties>");
    else
        HF_SAP_PUT(writer->out, "<content type=\"application/xml\"><m:properties>");
}

static void put_time(GString *out, int64_t epoch_ms)
{
    epoch_ms = CLAMP(epoch_ms, 0, HF_MAX_TIME_MS);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(epoch_ms / 1000);
    g_autofree char *seconds = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");
    g_string_append_printf(out, "%s.%03d", seconds, (int)(epoch_ms % 1000));
}

static void write_property(GString *out, const hf_sap_property *property, hf_value value)
{
    HF_SAP_PUT(out, "<d:", property->name, value.type == HF_NULL ? " m:null=\"true\"/>" : ">");
    if (value.type == HF_NULL)
        return;
    if (value.type == HF_STRING)
        hf_append_xml(out, value.string);
    else if (value.type == HF_BOOLEAN)
        HF_SAP_PUT(out, value.boolean ? "true" : "false");
    else if (property->type == HF_EDM_DATETIME)
        put_time(out, value.integer);
    else
        hf_sap_put_number(out, value.integer);
    HF_SAP_PUT(out, "</d:", property->name, ">");
}

static void begin_complex(GString *out, const hf_sap_property *property)
{
    HF_SAP_PUT(out, "<d:", property->name, " m:type=\"", HF_SAP_SCHEMA, ".", property->complex_type,
               "\">");
}

static void end_complex(GString *out, const hf_sap_property *property)
{
    HF_SAP_PUT(out, "</d:", property->name, ">");
}

static void end_row(hf_sap_writer *writer, const hf_sap_entity *entity)
{
    HF_SAP_PUT(writer->out, "</m:properties>", entity->download.handler ? "" : "</content>",
               "</entry>");
}

const hf_sap_notation hf_sap_atom = {
    .content_type = "application/atom+xml; charset=utf-8",
    .head = head,
    .tail = tail,
    .begin_row = begin_row,
    .deferred_link = deferred_link,
    .begin_link = begin_link,
    .end_link = end_link,
    .begin_properties = begin_properties,
    .property = write_property,
    .begin_complex = begin_complex,
    .end_complex = end_complex,
    .end_row = end_row,
};
