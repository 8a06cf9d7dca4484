/* rehearsal.h: defining several things at once, all or none. The rules in tenant.h apply.
 *
 * The changes are made twice. In the rehearsal they take effect in memory alone, so that each is
 * checked, by its usual rules, against those before it; then they are undone. If all have passed,
 * the space that they asked for is reserved, and they are made in earnest, in one batch.
 *
 * Only hf_queue_define, hf_subscribe, hf_unsubscribe and hf_definition_put can be rehearsed, and
 * what the last of them puts cannot be read back meanwhile. */
#pragma once

#include "core/tenant.h"

typedef bool hf_changes(void *context, bool is_rehearsal, hf_err *err);

bool hf_change_together(hf_tenant *tenant, hf_changes *make, void *context, bool only_rehearse,
                        hf_err *err);
