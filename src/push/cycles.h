/* cycles.h: keeping listeners from forwarding messages round in a circle. A circle that can be seen
 * is refused. One that is closed later, by a subscription or a policy, or that runs through a
 * failure rule, ends at the limit on hops. */
#pragma once

#include "push/definition.h"

/* How often listeners may forward a message. A failure rule may do so once more, to park it. */
enum { HF_MAX_HOPS = 16 };

/* Fails with HF_E_INVALID if added, together with the tenant's other definitions, would bring a
 * message back to its source. A circle through a dead-letter place is a retry, and is allowed if a
 * schedule paces it. */
bool hf_check_no_cycle(hf_tenant *tenant, const hf_listener_definition *added,
                       const GPtrArray *others, hf_err *err);
