/* schema.h: making and recognising Holdfast's tables. Blocks. */
#pragma once

#include "postgres/sql.h"

/* Makes them if they are missing; several nodes may try at once. Fails with HF_E_CONFLICT if a
 * newer Holdfast made them. */
bool hf_schema_ensure(hf_sql *sql, bool may_create, hf_err *err);
