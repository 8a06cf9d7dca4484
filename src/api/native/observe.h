/* observe.h: what /v1/alerts and /metrics share. Both must answer while a tenant is stopped, so
 * their routes are serverwide, and the router does not hold their replies for any tenant's sync. */
#pragma once

#include "http/call.h"

/* Like hf_tenant_await; but a tenant that is not serving has nothing to sync, and passes at once.
 */
static inline void hf_native_await_if_serving(hf_tenant *tenant, hf_waiter *waiter)
{
    hf_err reason;
    if (hf_tenant_check(tenant, &reason))
        hf_tenant_await(tenant, waiter);
    else
        waiter->done(waiter, NULL);
}

static inline bool hf_native_sees_alert(const hf_call *call, const hf_alert *alert)
{
    return !alert->destination || hf_user_reaches(hf_call_user(call), hf_text(alert->destination));
}
