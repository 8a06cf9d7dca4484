/* json.c: rows in OData 2's JSON. URLs are already encoded, and need no escapes. */
#include "api/sap/writer.h"

#include "base/json_writer.h"

static void head(const hf_sap_request *request, GString *out)
{
    HF_SAP_PUT(out, "{\"d\":", request->single ? "" : "{");
    if (request->single)
        return;
    if (request->inline_count) {
        hf_sap_put_number(g_string_append(out, "\"__count\":\""), (int64_t)request->writer->count);
        g_string_append(out, "\",");
    }
    g_string_append(out, "\"results\":[");
}

static void tail(const hf_sap_request *request, GString *out)
{
    if (request->single)
        g_string_append(out, "}");
    else if (request->writer->next)
        HF_SAP_PUT(out, "],\"__next\":\"", request->writer->next, "\"}}");
    else
        g_string_append(out, "]}}");
}

static void begin_row(hf_sap_writer *writer, const hf_sap_entity *entity,
                      G_GNUC_UNUSED bool outermost)
{
    GString *out = writer->out;
    const char *url = writer->url->str;
    bool follows_row =
        out->len > 0 ? out->str[out->len - 1] == '}' : writer->earlier.source.size > 0;
    HF_SAP_PUT(out, follows_row ? "," : "", "{\"__metadata\":{\"id\":\"", url, "\",\"uri\":\"", url,
               "\",\"type\":\"", HF_SAP_SCHEMA, ".", entity->type);
    if (entity->download.handler)
        HF_SAP_PUT(out, "\",\"content_type\":\"application/octet-stream\",\"media_src\":\"", url,
                   "/$value");
    HF_SAP_PUT(out, "\"}");
}

static void deferred_link(hf_sap_writer *writer, const hf_sap_link *link)
{
    HF_SAP_PUT(writer->out, ",\"", link->name, "\":{\"__deferred\":{\"uri\":\"", writer->url->str,
               "/", link->name, "\"}}");
}

static void begin_link(hf_sap_writer *writer, const hf_sap_link *link)
{
    HF_SAP_PUT(writer->out, ",\"", link->name, link->to_many ? "\":{\"results\":[" : "\":");
}

static void end_link(hf_sap_writer *writer, const hf_sap_link *link)
{
    GString *out = writer->out;
    if (link->to_many)
        g_string_append(out, "]}");
    else if (out->str[out->len - 1] == ':')
        g_string_append(out, "null");
}

static void write_property(GString *out, const hf_sap_property *property, hf_value value)
{
    static const char *const around[][2] = {[HF_EDM_INT32] = {"", ""},
                                            [HF_EDM_INT64] = {"\"", "\""},
                                            [HF_EDM_DATETIME] = {"\"/Date(", ")/\""}};
    HF_SAP_PUT(out, ",\"", property->name, "\":");
    if (value.type == HF_NULL) {
        HF_SAP_PUT(out, "null");
    } else if (value.type == HF_STRING) {
        hf_json_append_string(out, value.string);
    } else if (value.type == HF_BOOLEAN) {
        HF_SAP_PUT(out, value.boolean ? "true" : "false");
    } else {
        HF_SAP_PUT(out, around[property->type][0]);
        hf_sap_put_number(out, value.integer);
        HF_SAP_PUT(out, around[property->type][1]);
    }
}

static void begin_complex(GString *out, const hf_sap_property *property)
{
    HF_SAP_PUT(out, ",\"", property->name, "\":{\"__metadata\":{\"type\":\"", HF_SAP_SCHEMA, ".",
               property->complex_type, "\"}");
}

static void end_complex(GString *out, G_GNUC_UNUSED const hf_sap_property *property)
{
    g_string_append_c(out, '}');
}

static void end_row(hf_sap_writer *writer, G_GNUC_UNUSED const hf_sap_entity *entity)
{
    g_string_append_c(writer->out, '}');
}

const hf_sap_notation hf_sap_json = {
    .content_type = HF_SAP_JSON_TYPE,
    .head = head,
    .tail = tail,
    .begin_row = begin_row,
    .deferred_link = deferred_link,
    .begin_link = begin_link,
    .end_link = end_link,
    .property = write_property,
    .begin_complex = begin_complex,
    .end_complex = end_complex,
    .end_row = end_row,
};
