/* native.h: Holdfast's own HTTP API. */
#pragma once

#include "http/call.h"

/* Everything under /v1. */
extern const hf_api hf_native_api;
/* /healthz. */
extern const hf_api hf_health_api;
/* /metrics. */
extern const hf_api hf_metrics_api;

/* The OpenAPI document that describes all three, NUL-terminated. */
extern const char hf_native_openapi[];
