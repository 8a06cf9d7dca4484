#include "server/apis.h"

#include "api/console/console.h"
#include "api/ibm/ibm.h"
#include "api/native/native.h"
#include "api/oracle/oracle.h"
#include "api/sap/oauth.h"

/* For / and for whatever is mistyped below /console. */
static void refuse_or_invite(hf_call *call, const hf_err *failure)
{
    if (!hf_console_invite(call))
        hf_native_api.refuse(call, failure);
}

void hf_apis_init(hf_apis *apis, bool with_ibm)
{
    static const hf_api front_door = {.refuse = refuse_or_invite};
    G_STATIC_ASSERT(HF_SAP_API_COUNT == 3);
    *apis = (hf_apis){
        /* The first one also answers for paths that none serves. */
        .list = {&hf_native_api, &hf_health_api, &hf_metrics_api, &hf_sap_oauth_api,
                 &apis->sap_token, &apis->console, &hf_sap_apis[0], &hf_sap_apis[1],
                 &hf_sap_apis[2], &hf_oracle_api, with_ibm ? &hf_ibm_api : NULL},
        .console = hf_console_api(&front_door),
        .sap_token = hf_sap_token_api(&front_door),
    };
}
