/* holdings.h: the objects and selectors that messaging contexts hold, and their limits.
 *
 * The server's allowance is shared so that nobody can use it up: a tenant may hold as much as is
 * left free, and a user half as much. So one user gets a third at most, and one tenant a half. */
#pragma once

#include "base/error.h"

#include <glib.h>

typedef struct {
    size_t objects, selector_bytes;
} hf_oracle_holdings;

/* What the server holds, and each tenant and user that holds anything. */
typedef struct {
    hf_oracle_holdings total;
    GHashTable *by_tenant, *by_user;
} hf_oracle_ledger;

/* A context's part. It borrows what it points to. */
typedef struct {
    hf_oracle_ledger *ledger;
    const char *tenant, *user;
    hf_oracle_holdings own;
} hf_oracle_account;

void hf_oracle_ledger_init(hf_oracle_ledger *ledger);
void hf_oracle_ledger_clear(hf_oracle_ledger *ledger);

/* Fails with HF_E_QUOTA, and then takes nothing. */
bool hf_oracle_account_take(hf_oracle_account *account, hf_oracle_holdings more, hf_err *err);
void hf_oracle_account_give_back(hf_oracle_account *account, hf_oracle_holdings less);
