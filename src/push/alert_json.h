/* alert_json.h: an alert as the API lists it and as the webhook sends it. */
#pragma once

#include "core/alerts.h"

/* {kind, tenant, queue or store, subject, count, messageId, text, since}, without the members that
 * the alert lacks. The caller owns the result. */
json_object *hf_alert_to_json(const hf_tenant *tenant, const hf_alert *alert);
