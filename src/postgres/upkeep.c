#include "postgres/upkeep.h"

#include "postgres/volume.h"

/* Takes rows. */
static bool check_answer(hf_rows *rows, const char *refusal, hf_err *err)
{
    g_autoptr(hf_rows) answer = rows;
    return answer && (hf_rows_int(answer, 0, 0) || hf_fail(err, HF_E_IN_USE, "%s", refusal));
}

/* No journal has the id 0. */
bool hf_database_take_turn(hf_database *session, hf_err *err)
{
    return check_answer(
        hf_database_query(session, err, "select pg_try_advisory_lock(" HF_PIN("0") ")"),
        "another restore or repair is using it", err);
}

bool hf_database_replace(hf_database *database, const hf_replacement *replacement, hf_err *err)
{
    return check_answer(
        hf_database_query(
            database, err, "select holdfast.replace_journal($1, $2, $3, $4, $5, $6 <> 0)",
            hf_sql_text(replacement->path), hf_sql_text(replacement->draft),
            hf_sql_offset(replacement->end), hf_sql_text(replacement->kept),
            hf_sql_text(replacement->report), hf_sql_int(replacement->needs_no_nodes)),
        "a node is using it; stop every node, and repair again", err);
}
