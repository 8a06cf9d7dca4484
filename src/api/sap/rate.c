#include "api/sap/rate.h"

#include "access/recent.h"
#include "api/services.h"

#include <inttypes.h>

enum { NS_PER_US = 1000, NS_PER_SECOND = 1000 * 1000 * 1000 };

struct hf_sap_rate {
    hf_runtime *runtime;
    int64_t per_second;
    hf_recent *paid_off_ns; /* By user: when the requests so far would end at an even pace. */
};

hf_sap_rate *hf_sap_rate_new(hf_runtime *runtime, int64_t per_second)
{
    hf_sap_rate *rate = g_new(hf_sap_rate, 1);
    *rate = (hf_sap_rate){runtime, per_second, hf_recent_new(runtime, HF_MAX_USERS)};
    return rate;
}

void hf_sap_rate_free(hf_sap_rate *rate)
{
    hf_recent_free(rate->paid_off_ns);
    g_free(rate);
}

bool hf_sap_rate_admit(hf_call *call, hf_err *err)
{
    const hf_user *user = hf_call_user(call);
    if (!user)
        return true;
    hf_sap_rate *rate = ((hf_services *)hf_call_services(call))->sap_rate;
    hf_bytes name = hf_text(hf_user_name(user));
    int64_t now_ns = hf_monotonic_us(rate->runtime) * NS_PER_US;
    int64_t earlier_ns = hf_recent_get(rate->paid_off_ns, name);
    int64_t paid_off_ns = MAX(earlier_ns, now_ns) + NS_PER_SECOND / rate->per_second;
    if (paid_off_ns - now_ns > NS_PER_SECOND)
        return hf_fail(err, HF_E_THROTTLED,
                       "client '%.*s' is over its limit of %" PRId64
                       " requests a second; slow down, or raise sap-rate-limit",
                       HF_SHOW(name), rate->per_second);
    hf_recent_set(rate->paid_off_ns, name, paid_off_ns);
    return true;
}
