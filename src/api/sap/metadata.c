#include "api/sap/metadata.h"

#include "api/sap/options.h"
#include "api/sap/writer.h"

static const char *const edm_names[] = {[HF_EDM_STRING] = "Edm.String",
                                        [HF_EDM_BOOLEAN] = "Edm.Boolean",
                                        [HF_EDM_INT32] = "Edm.Int32",
                                        [HF_EDM_INT64] = "Edm.Int64",
                                        [HF_EDM_DATETIME] = "Edm.DateTime"};

bool hf_sap_get_service_document(hf_sap_request *request, G_GNUC_UNUSED hf_err *err)
{
    GString *out = request->writer->out;
    if (hf_sap_wanted_format(request->call) == HF_SAP_JSON) {
        for (size_t i = 0; hf_sap_entities[i]; i++)
            HF_SAP_PUT(out, i == 0 ? "{\"d\":{\"EntitySets\":[\"" : "\",\"",
                       hf_sap_entities[i]->set);
        hf_reply(request->call, 200, HF_SAP_JSON_TYPE, hf_bytes_of(g_string_append(out, "\"]}}")));
        return true;
    }
    g_string_printf(out,
                    HF_SAP_XML_DECLARATION "<service xmlns=\"http://www.w3.org/2007/app\" "
                                           "xmlns:atom=\"http://www.w3.org/2005/Atom\" "
                                           "xml:base=\"%s\"><workspace>"
                                           "<atom:title>Default</atom:title>",
                    request->writer->root);
    for (const hf_sap_entity *const *entity = hf_sap_entities; *entity; entity++)
        HF_SAP_PUT(out, "<collection href=\"", (*entity)->set, "\"><atom:title>", (*entity)->set,
                   "</atom:title></collection>");
    g_string_append(out, "</workspace></service>");
    hf_reply(request->call, 200, "application/atomsvc+xml; charset=utf-8", hf_bytes_of(out));
    return true;
}

/* The first `required` of them cannot be null. */
static void write_properties(GString *out, const char *element, const hf_sap_property *properties,
                             size_t required)
{
    for (size_t i = 0; properties && properties[i].name; i++) {
        const hf_sap_property *each = &properties[i];
        bool complex = each->type == HF_EDM_COMPLEX;
        g_string_append_printf(out, "<%s Name=\"%s\" Type=\"%s%s\" Nullable=\"%s\"/>", element,
                               each->name, complex ? HF_SAP_SCHEMA "." : "",
                               complex ? each->complex_type : edm_names[each->type],
                               i < required || complex ? "false" : "true");
    }
}

static void write_entity_type(GString *out, const hf_sap_entity *entity)
{
    g_string_append_printf(out, "<EntityType Name=\"%s\"%s><Key>", entity->type,
                           entity->download.handler ? " m:HasStream=\"true\"" : "");
    for (size_t i = 0; i < entity->key_count; i++)
        g_string_append_printf(out, "<PropertyRef Name=\"%s\"/>", entity->properties[i].name);
    write_properties(g_string_append(out, "</Key>"), "Property", entity->properties,
                     entity->key_count);
    for (const hf_sap_link *link = entity->links; link && link->name; link++)
        g_string_append_printf(out,
                               "<NavigationProperty Name=\"%s\" Relationship=\"" HF_SAP_SCHEMA
                               ".%s_%s\" FromRole=\"From\" ToRole=\"To\"/>",
                               link->name, entity->type, link->name);
    g_string_append(out, "</EntityType>");
}

static void write_complex_types(GString *out, const hf_sap_entity *entity)
{
    for (const hf_sap_property *each = entity->properties; each->name; each++) {
        if (each->type != HF_EDM_COMPLEX)
            continue;
        g_string_append_printf(out, "<ComplexType Name=\"%s\">", each->complex_type);
        write_properties(out, "Property", each->members, 0);
        g_string_append(out, "</ComplexType>");
    }
}

/* Each link is an association of its own. */
static void write_associations(GString *out, const hf_sap_entity *entity)
{
    for (const hf_sap_link *link = entity->links; link && link->name; link++)
        g_string_append_printf(
            out,
            "<Association Name=\"%s_%s\">"
            "<End Type=\"" HF_SAP_SCHEMA ".%s\" Multiplicity=\"%s\" Role=\"From\"/>"
            "<End Type=\"" HF_SAP_SCHEMA ".%s\" Multiplicity=\"%s\" Role=\"To\"/></Association>",
            entity->type, link->name, entity->type, link->to_many ? "1" : "*", link->target->type,
            link->to_many ? "*" : "1");
}

static void write_entity_set(GString *out, const hf_sap_entity *entity)
{
    g_string_append_printf(out, "<EntitySet Name=\"%s\" EntityType=\"" HF_SAP_SCHEMA ".%s\"/>",
                           entity->set, entity->type);
}

static void write_association_sets(GString *out, const hf_sap_entity *entity)
{
    for (const hf_sap_link *link = entity->links; link && link->name; link++)
        g_string_append_printf(out,
                               "<AssociationSet Name=\"%s_%s\" Association=\"" HF_SAP_SCHEMA
                               ".%s_%s\"><End EntitySet=\"%s\" Role=\"From\"/>"
                               "<End EntitySet=\"%s\" Role=\"To\"/></AssociationSet>",
                               entity->set, link->name, entity->type, link->name, entity->set,
                               link->target->set);
}

static void write_each(GString *out, void (*write)(GString *out, const hf_sap_entity *entity))
{
    for (const hf_sap_entity *const *entity = hf_sap_entities; *entity; entity++)
        write(out, *entity);
}

bool hf_sap_get_metadata(hf_sap_request *request, G_GNUC_UNUSED hf_err *err)
{
    GString *out = request->writer->out;
    g_string_append(out, HF_SAP_XML_DECLARATION
                    "<edmx:Edmx Version=\"1.0\" "
                    "xmlns:edmx=\"http://schemas.microsoft.com/ado/2007/06/edmx\">"
                    "<edmx:DataServices m:DataServiceVersion=\"2.0\" "
                    "xmlns:m=\"" HF_SAP_METADATA_NAMESPACE "\">"
                    "<Schema Namespace=\"" HF_SAP_SCHEMA "\" "
                    "xmlns=\"http://schemas.microsoft.com/ado/2008/09/edm\">");
    write_each(out, write_entity_type);
    write_each(out, write_complex_types);
    write_each(out, write_associations);
    g_string_append(out, "<EntityContainer Name=\"ODataEntityContainer\" "
                         "m:IsDefaultEntityContainer=\"true\">");
    write_each(out, write_entity_set);
    write_each(out, write_association_sets);
    for (const hf_sap_function *function = hf_sap_functions; function->name; function++) {
        g_string_append_printf(
            out, "<FunctionImport Name=\"%s\" ReturnType=\"Edm.String\" m:HttpMethod=\"POST\">",
            function->name);
        write_properties(out, "Parameter Mode=\"In\"", function->parameters, 1);
        g_string_append(out, "</FunctionImport>");
    }
    g_string_append(out, "</EntityContainer></Schema></edmx:DataServices></edmx:Edmx>");
    hf_reply(request->call, 200, HF_SAP_XML_TYPE, hf_bytes_of(out));
    return true;
}
