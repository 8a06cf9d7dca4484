/* webhook.h: posts each change of an alert to one URL, in order. Loop thread only.
 * What waits is kept in memory only, so that it works when the disk does not. */
#pragma once

#include "core/alerts.h"
#include "push/agent.h"

typedef struct hf_webhook hf_webhook;

/* secret may be NULL. */
hf_webhook *hf_webhook_new(hf_network *network, const char *url, const char *secret, hf_err *err);
void hf_webhook_free(hf_webhook *webhook);

/* Only takes note, so it may be called from within the core. */
void hf_webhook_add(hf_webhook *webhook, hf_tenant *tenant, const hf_alert *alert,
                    hf_alert_change change);
/* Whether it has nothing to post, or only what it has just failed to. */
bool hf_webhook_is_idle(const hf_webhook *webhook);
