#include "api/oracle/holdings.h"

#include "base/bytes.h"

static const hf_oracle_holdings most_of_one = {.objects = 10000, .selector_bytes = 2 * HF_MIB};
static const hf_oracle_holdings most_of_all = {.objects = 1000000, .selector_bytes = 32 * HF_MIB};

void hf_oracle_ledger_init(hf_oracle_ledger *ledger)
{
    *ledger = (hf_oracle_ledger){
        .by_tenant = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .by_user = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

void hf_oracle_ledger_clear(hf_oracle_ledger *ledger)
{
    g_hash_table_unref(ledger->by_tenant);
    g_hash_table_unref(ledger->by_user);
}

static hf_oracle_holdings *holdings_of(GHashTable *holders, const char *name)
{
    hf_oracle_holdings *held = g_hash_table_lookup(holders, name);
    if (!held)
        g_hash_table_insert(holders, g_strdup(name), held = g_new0(hf_oracle_holdings, 1));
    return held;
}

static void add(hf_oracle_holdings *held, hf_oracle_holdings more)
{
    held->objects += more.objects;
    held->selector_bytes += more.selector_bytes;
}

/* Returns whether anything is left. */
static bool subtract(hf_oracle_holdings *held, hf_oracle_holdings less)
{
    held->objects -= less.objects;
    held->selector_bytes -= less.selector_bytes;
    return held->objects + held->selector_bytes > 0;
}

/* counts are the context's, the user's, the tenant's and the server's, with what is asked for. */
static bool check_limits(const hf_oracle_account *account, const size_t counts[4], size_t of_one,
                         size_t of_all, const char *what, hf_err *err)
{
    size_t left = of_all - MIN(counts[3], of_all);
    bool by_user = counts[1] > left / 2;
    if (counts[0] > of_one)
        return hf_fail(err, HF_E_QUOTA, "a messaging context may hold %zu %s; delete some", of_one,
                       what);
    return (!by_user && counts[2] <= left) ||
           hf_fail(err, HF_E_QUOTA, "%s '%.80s' has its share of the server's %zu %s; delete some",
                   by_user ? "user" : "tenant", by_user ? account->user : account->tenant, of_all,
                   what);
}

bool hf_oracle_account_take(hf_oracle_account *account, hf_oracle_holdings more, hf_err *err)
{
    hf_oracle_ledger *ledger = account->ledger;
    hf_oracle_holdings *holders[] = {&account->own, holdings_of(ledger->by_user, account->user),
                                     holdings_of(ledger->by_tenant, account->tenant),
                                     &ledger->total};
    size_t objects[G_N_ELEMENTS(holders)];
    size_t bytes[G_N_ELEMENTS(holders)];
    for (size_t i = 0; i < G_N_ELEMENTS(holders); i++) {
        add(holders[i], more);
        objects[i] = holders[i]->objects;
        bytes[i] = holders[i]->selector_bytes;
    }
    if ((more.objects == 0 ||
         check_limits(account, objects, most_of_one.objects, most_of_all.objects,
                      "connections, sessions, producers, consumers and browsers", err)) &&
        (more.selector_bytes == 0 ||
         check_limits(account, bytes, most_of_one.selector_bytes, most_of_all.selector_bytes,
                      "bytes of selectors", err)))
        return true;
    hf_oracle_account_give_back(account, more);
    return false;
}

void hf_oracle_account_give_back(hf_oracle_account *account, hf_oracle_holdings less)
{
    hf_oracle_ledger *ledger = account->ledger;
    subtract(&account->own, less);
    subtract(&ledger->total, less);
    if (!subtract(holdings_of(ledger->by_user, account->user), less))
        g_hash_table_remove(ledger->by_user, account->user);
    if (!subtract(holdings_of(ledger->by_tenant, account->tenant), less))
        g_hash_table_remove(ledger->by_tenant, account->tenant);
}
