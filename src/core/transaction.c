/* A transaction is in memory alone until its commit, which writes all of it in one callback, and so
 * in one batch. */
#include "core/clients.h"

typedef struct {
    hf_outgoing *outgoing;
    hf_kind kind;
    char name[];
} staged;

struct hf_transaction {
    hf_session *session;
    GList link;
    GPtrArray *sends;
    GPtrArray *deliveries; /* The session's. */
    size_t bytes;          /* Of the sends, which count against the memory budget. */
    hf_err *doom;
};

static void free_staged(void *data)
{
    g_free(((staged *)data)->outgoing);
    g_free(data);
}

static hf_tenant *tenant_of(const hf_transaction *transaction)
{
    return transaction->session->connection->tenant;
}

hf_transaction *hf_transaction_new(hf_session *session)
{
    hf_transaction *transaction = g_new(hf_transaction, 1);
    *transaction = (hf_transaction){.session = session,
                                    .link.data = transaction,
                                    .sends = g_ptr_array_new_with_free_func(free_staged),
                                    .deliveries = g_ptr_array_new()};
    g_queue_push_tail_link(&session->transactions, &transaction->link);
    return transaction;
}

hf_transaction *hf_transaction_begin(hf_session *session, hf_err *err)
{
    if (!hf_connection_check(session->connection, err))
        return NULL;
    if (session->transactions.length < HF_MAX_TRANSACTIONS)
        return hf_transaction_new(session);
    hf_err_set(err, HF_E_QUOTA, "the session has %d open transactions, which is the limit",
               HF_MAX_TRANSACTIONS);
    return NULL;
}

void hf_transaction_abandon(hf_transaction *transaction)
{
    if (transaction->deliveries->len > 0)
        hf_claims_clear(&transaction->session->claims);
    if (transaction->bytes > 0)
        tenant_of(transaction)->commons->memory.used -= transaction->bytes;
    transaction->bytes = 0;
    g_ptr_array_set_size(transaction->sends, 0);
    g_ptr_array_set_size(transaction->deliveries, 0);
    g_clear_pointer(&transaction->doom, g_free);
}

static void roll_back(hf_transaction *transaction, const char *cause)
{
    for (guint i = 0; i < transaction->deliveries->len; i++)
        hf_session_fail_delivery(transaction->session, transaction->deliveries->pdata[i], cause);
    hf_transaction_abandon(transaction);
}

void hf_transaction_rollback(hf_transaction *transaction)
{
    roll_back(transaction, "the transaction was rolled back");
}

void hf_transaction_free(hf_transaction *transaction)
{
    hf_transaction_rollback(transaction);
    g_queue_unlink(&transaction->session->transactions, &transaction->link);
    g_ptr_array_unref(transaction->sends);
    g_ptr_array_unref(transaction->deliveries);
    g_free(transaction);
}

void hf_transaction_doom(hf_transaction *transaction, const hf_err *reason)
{
    if (!transaction->doom)
        transaction->doom = g_memdup2(reason, sizeof *reason);
}

bool hf_transaction_check_room(const hf_transaction *transaction, hf_err *err)
{
    return transaction->sends->len + transaction->deliveries->len < HF_MAX_BATCH_MESSAGES ||
           hf_fail(err, HF_E_TOO_LARGE,
                   "a transaction can send and receive at most %d messages; commit sooner",
                   HF_MAX_BATCH_MESSAGES);
}

static bool check_bytes(const hf_transaction *transaction, size_t bytes, hf_err *err)
{
    const hf_memory *memory = &tenant_of(transaction)->commons->memory;
    if (transaction->bytes + bytes > HF_MAX_BATCH_BYTES)
        return hf_fail(err, HF_E_TOO_LARGE,
                       "a transaction can send at most %d bytes; commit sooner",
                       HF_MAX_BATCH_BYTES);
    return memory->used + bytes < memory->budget ||
           hf_fail(err, HF_E_MEMORY_FULL,
                   "open transactions and waiting messages have used up their %zu MiB of memory; "
                   "commit sooner, or raise --memory",
                   memory->budget / HF_MIB);
}

bool hf_transaction_send(hf_transaction *transaction, hf_destination to, hf_outgoing *outgoing,
                         hf_err *err)
{
    hf_tenant *tenant = tenant_of(transaction);
    if (!hf_session_check_reach(transaction->session, to, err) ||
        !hf_transaction_check_room(transaction, err))
        return false;
    const hf_queue *destination =
        hf_plan_destination(hf_plan_begin(tenant, (hf_publisher){0}), to, err);
    size_t bytes = 0;
    if (!destination || !hf_outgoing_check(destination, outgoing, &bytes, err) ||
        !hf_queue_check_room(destination, 1, err) || !check_bytes(transaction, bytes, err))
        return false;

    outgoing->id = hf_journal_next_id(tenant->journal);
    outgoing->sent_ms = hf_now_ms(tenant->runtime);
    staged *send = g_malloc(sizeof *send + to.name.size + 1);
    send->outgoing = hf_outgoing_copy(outgoing);
    send->outgoing->staged_bytes = bytes;
    send->kind = to.kind;
    g_strlcpy(send->name, destination->name, to.name.size + 1);
    g_ptr_array_add(transaction->sends, send);
    transaction->bytes += bytes;
    tenant->commons->memory.used += bytes;
    return true;
}

void hf_transaction_take(hf_transaction *transaction, hf_receipt receipt)
{
    hf_session *session = transaction->session;
    hf_delivery *delivery = hf_session_find_delivery(session, receipt);
    hf_err err;
    if (!delivery)
        return;
    if (!hf_transaction_check_room(transaction, &err))
        hf_transaction_doom(transaction, &err);
    delivery->taken_by = transaction;
    g_ptr_array_add(transaction->deliveries, delivery);
    const hf_entry *entry = hf_leased_entry(tenant_of(transaction), receipt);
    if (entry)
        hf_lines_claim(tenant_of(transaction), entry, &session->claims);
}

static bool write_all(hf_transaction *transaction, hf_err *err)
{
    hf_session *session = transaction->session;
    if (!hf_connection_check(session->connection, err))
        return false;
    if (transaction->doom) {
        *err = *transaction->doom;
        return false;
    }
    hf_plan *plan =
        hf_plan_begin(tenant_of(transaction), hf_connection_publisher(session->connection));
    for (guint i = 0; i < transaction->sends->len; i++) {
        const staged *send = transaction->sends->pdata[i];
        hf_queue *destination =
            hf_plan_destination(plan, (hf_destination){send->kind, hf_text(send->name)}, err);
        if (!destination || !hf_plan_add(plan, destination, send->outgoing, err))
            return false;
    }
    if (!hf_plan_reserve(plan, hf_session_bytes_to_acknowledge(session, transaction->deliveries),
                         err))
        return false;
    hf_plan_store(plan);
    hf_session_write_acknowledgements(session, transaction->deliveries);
    session->connection->sent += transaction->sends->len;
    return true;
}

bool hf_transaction_commit(hf_transaction *transaction, hf_err *err)
{
    if (write_all(transaction, err)) {
        hf_transaction_abandon(transaction);
        return true;
    }
    if (err->code != HF_E_AGAIN) {
        hf_err_prefix(err, "the commit failed, and the transaction was rolled back");
        roll_back(transaction, err->message);
    }
    return false;
}
