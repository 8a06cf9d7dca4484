/* cycles.h: keeping listeners from forwarding messages round in a circle. A circle that can be seen
 * is refused. One that is closed later, by a subscription or a policy, or that runs through a
 * failure rule, ends at the limit on hops. */
#pragma once

#include "push/definition.h"

/* How often listeners may forward a message. A failure rule may do so once more, to park it. */
enum { HF_MAX_HOPS = 16 };

/* The circles that a set of listeners makes. It lasts only while the tenant does not change. */
typedef struct hf_cycles hf_cycles;

/* Borrows definitions, which are all that the tenant is to have. unmade, unless NULL, is the one
 * among them whose subscription to its topic is yet to be made or changed. */
hf_cycles *hf_cycles_new(hf_tenant *tenant, const GPtrArray *definitions,
                         const hf_listener_definition *unmade);
void hf_cycles_free(hf_cycles *cycles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_cycles, hf_cycles_free)

/* Fails with HF_E_INVALID if that one of the definitions would bring a message back to its source.
 * A circle through a dead-letter place is a retry, and is allowed if a schedule paces it. All the
 * checks of one hf_cycles together look at each place at most twice. */
bool hf_cycles_check(hf_cycles *cycles, const hf_listener_definition *definition, hf_err *err);
