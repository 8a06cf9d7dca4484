/* upkeep.h: what a tool that is no node needs, to change a cluster's database. Blocks. */
#pragma once

#include "postgres/database.h"

/* Shuts out other such tools until the session ends. Fails with HF_E_IN_USE. */
bool hf_database_take_turn(hf_database *session, hf_err *err);
/* As in storage.h. */
bool hf_database_replace(hf_database *database, const hf_replacement *replacement, hf_err *err);
