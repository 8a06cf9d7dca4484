/* Prints all that the HTTP port serves, one a line, from the server's own tables: the routes, and
 * the operations that SAP's paths and IBM's MQSC carry. */
#include "api/ibm/mqsc.h"
#include "api/sap/model.h"
#include "server/apis.h"

static void list_entity(const hf_sap_entity *entity)
{
    if (entity->read.handler)
        g_print("OData GET %s\n", entity->set);
    if (entity->download.handler)
        g_print("OData GET %s/$value\n", entity->set);
    if (entity->remove.handler)
        g_print("OData DELETE %s\n", entity->set);
    for (const hf_sap_link *link = entity->links; link && link->name; link++)
        g_print("OData GET %s/%s\n", entity->set, link->name);
}

int main(void)
{
    hf_apis apis;
    hf_apis_init(&apis, true);
    for (const hf_api *const *api = apis.list; *api; api++) {
        for (size_t i = 0; i < (*api)->route_count; i++) {
            const hf_route *route = &(*api)->routes[i];
            g_print("%s %s%s\n", hf_method_name(route->method), (*api)->prefix, route->path);
        }
    }
    for (const hf_sap_entity *const *entity = hf_sap_entities; *entity; entity++)
        list_entity(*entity);
    for (const hf_sap_function *function = hf_sap_functions; function->name; function++)
        g_print("OData POST %s\n", function->name);
    for (const hf_mqsc_action *action = hf_mqsc_actions; action->verb; action++)
        g_print("MQSC %s %s\n", action->verb, action->object);
    return 0;
}
