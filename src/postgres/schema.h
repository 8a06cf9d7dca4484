/* schema.h: making and recognising Holdfast's tables. Blocks. */
#pragma once

#include "postgres/sql.h"

enum { HF_SCHEMA_VERSION = 2 };

/* Each allows what those after it do. An older schema can be read as it is. */
typedef enum { HF_MAY_CREATE, HF_MAY_UPGRADE, HF_MAY_READ } hf_schema_leave;

/* Several nodes may try at once. Fails with HF_E_CONFLICT if a newer Holdfast made the tables, and
 * with HF_E_IN_USE if they are to be upgraded while an older one is using them. */
bool hf_schema_ensure(hf_sql *sql, hf_schema_leave leave, hf_err *err);
