/* schema.h: making and recognising Holdfast's tables. Blocks. */
#pragma once

#include "postgres/sql.h"

/* Makes them if they are missing, and upgrades older ones; several nodes may try at once. Fails
 * with HF_E_CONFLICT if a newer Holdfast made them, and HF_E_IN_USE if an older one is using them.
 */
bool hf_schema_ensure(hf_sql *sql, bool may_create, hf_err *err);
