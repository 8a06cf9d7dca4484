/* cycles.h: keeping listeners from forwarding messages round in a circle. */
#pragma once

#include "core/tenant.h"
#include "push/definition.h"

/* Fails with HF_E_INVALID if added, together with the tenant's other definitions, would bring a
 * message back to its source. A circle through a dead-letter place is a retry, and is allowed if a
 * schedule paces it. */
bool hf_check_no_cycle(hf_tenant *tenant, const hf_listener_definition *added,
                       const GPtrArray *others, hf_err *err);
