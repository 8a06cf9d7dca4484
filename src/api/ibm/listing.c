#include "api/ibm/listing.h"

#include "api/handler.h"

enum { OBJECTS_PER_SLICE = 64, MAX_ANSWER_MIB = 128 };

void hf_ibm_offer(hf_ibm_listing *listing, hf_bytes name, const void *facts)
{
    if (!hf_ibm_fits(hf_text(listing->pattern), name) || !hf_ibm_view_admits(&listing->view, facts))
        return;
    if (listing->count++ > 0)
        g_string_append_c(listing->text, ',');
    listing->write(listing, facts);
}

static bool check_can_go_on(const hf_ibm_listing *listing, hf_err *err)
{
    if (listing->answer.source.size > MAX_ANSWER_MIB * HF_MIB)
        return hf_fail(err, HF_E_INVALID,
                       "the answer would pass %d MiB; ask for fewer objects or attributes",
                       MAX_ANSWER_MIB);
    return hf_call_route(listing->call)->serverwide ||
           hf_tenant_check(hf_call_tenant(listing->call), err);
}

static bool advance(hf_ibm_listing *listing, hf_err *err)
{
    if (!check_can_go_on(listing, err))
        return false;
    bool more = true;
    for (int i = 0; more && i < OBJECTS_PER_SLICE; i++)
        more = listing->step(listing);
    if (!more && !listing->finish(listing))
        return true;
    if (!hf_spool_add(&listing->answer, listing->text, err))
        return false;
    if (more)
        hf_task_yield(hf_call_runtime(listing->call), &listing->task);
    else
        hf_ibm_reply_spooled(&listing->answer);
    return true;
}

static void run_slice(hf_task *task)
{
    hf_ibm_listing *listing = HF_OWNER(task, hf_ibm_listing, task);
    hf_err err;
    if (!advance(listing, &err))
        hf_refuse(listing->call, &err);
}

static void end_listing(void *state, hf_reply_fate fate G_GNUC_UNUSED)
{
    hf_ibm_listing *listing = state;
    hf_task_cancel(&listing->task);
    g_string_free(listing->text, true);
    hf_spool_clear(&listing->answer);
    g_free((char *)listing->pattern);
    g_free(listing);
}

void hf_ibm_list_objects(const hf_ibm_listing *plan)
{
    static const hf_call_hooks hooks = {.ended = end_listing};
    hf_ibm_listing *listing = g_memdup2(plan, sizeof *plan);
    listing->pattern = g_strdup(plan->pattern);
    listing->text = g_string_new(plan->opening);
    listing->answer.call = plan->call;
    listing->task.run = run_slice;
    hf_call_attach(listing->call, &hooks, listing);
    run_slice(&listing->task);
}
