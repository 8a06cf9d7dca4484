#include "push/alert_json.h"

#include <inttypes.h>

static void add_text(json_object *object, const char *name, const char *text)
{
    if (text)
        hf_json_add(object, name, json_object_new_string(text));
}

json_object *hf_alert_to_json(const hf_tenant *tenant, const hf_alert *alert)
{
    g_autofree char *id = alert->message_id ? g_strdup_printf("%" PRIu64, alert->message_id) : NULL;
    json_object *object = json_object_new_object();
    add_text(object, "kind", hf_alert_kind_name(alert->kind));
    add_text(object, "tenant", hf_tenant_name(tenant));
    add_text(object, hf_kind_name(alert->destination_kind), alert->destination);
    add_text(object, "subject", alert->subject);
    if (alert->count > 0)
        hf_json_add(object, "count", json_object_new_int64((int64_t)alert->count));
    add_text(object, "messageId", id);
    add_text(object, "text", alert->text);
    hf_json_add(object, "since", json_object_new_int64(alert->since_ms));
    return object;
}
