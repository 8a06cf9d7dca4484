/* status_cluster.h: the part of `holdfast status` that only a cluster has. */
#pragma once

#include "base/json.h"

/* cluster is the answer of GET /v1/cluster. The tenant of that name is always among those shown. */
bool hf_print_cluster(json_object *cluster, const char *tenant, hf_err *err);
