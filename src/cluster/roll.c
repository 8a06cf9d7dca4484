#include "cluster/roll.h"

#include "base/log.h"
#include "postgres/schema.h"

#include <inttypes.h>
#include <sodium.h>

static void free_node(void *data)
{
    hf_node *node = data;
    g_free(node->url);
    g_free(node->fingerprint);
    g_free(node->version);
    sodium_memzero(node->key, sizeof node->key);
    g_free(node);
}

hf_roll *hf_roll_new(void)
{
    hf_roll *roll = g_new(hf_roll, 1);
    *roll = (hf_roll){.nodes = g_ptr_array_new_with_free_func(free_node),
                      .placements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                      .faults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                      .lost = g_ptr_array_new_with_free_func(g_free)};
    return roll;
}

void hf_roll_free(hf_roll *roll)
{
    if (!roll)
        return;
    g_ptr_array_unref(roll->nodes);
    g_hash_table_unref(roll->placements);
    g_hash_table_unref(roll->faults);
    g_ptr_array_unref(roll->lost);
    g_free(roll);
}

#define LOST_LATELY "at > clock_timestamp() - interval '1h'"

static bool join(hf_sql *sql, const hf_node *node, hf_err *err)
{
    return hf_sql_do(sql, err,
                     "with found as (delete from holdfast.lost where url = $2 or not " LOST_LATELY
                     ") insert into holdfast.nodes (id, url, fingerprint, version, key, expires,"
                     " schema) values ($1, $2, $3, $4, $5, clock_timestamp() + interval '1s',"
                     " (select schema from holdfast.version where schema = $6)) "
                     "on conflict do nothing",
                     hf_sql_int(node->id), hf_sql_text(node->url), hf_sql_text(node->fingerprint),
                     hf_sql_text(node->version),
                     hf_sql_bytes((hf_bytes){(const char *)node->key, sizeof node->key}),
                     hf_sql_int(HF_SCHEMA_VERSION));
}

static bool renew(hf_sql *sql, const hf_answer *answer, bool *is_replicated, hf_err *err)
{
    g_autoptr(hf_rows) rows = hf_sql_query(
        sql, err,
        "update holdfast.nodes set expires = clock_timestamp() + $2 * interval '1ms', seen = $3, "
        "leaving = $4 <> 0 where id = $1 returning current_setting('fsync')::boolean, "
        "current_setting('synchronous_standby_names') <> ''",
        hf_sql_int(answer->node.id), hf_sql_int(answer->lease_ms), hf_sql_offset(answer->seen),
        hf_sql_int(answer->node.leaving));
    if (!rows)
        return false;
    if (hf_rows_count(rows) == 0)
        return hf_fail(err, HF_E_CONFLICT, "the other nodes have given this one up for dead");
    *is_replicated = hf_rows_int(rows, 0, 1);
    return hf_rows_int(rows, 0, 0) || hf_fail(err, HF_E_UNAVAILABLE, HF_SQL_NO_FSYNC);
}

/* A node that froze in the middle of a statement would keep its rows locked, so its sessions are
 * ended first. Only those of our own role can be. */
static bool evict(hf_sql *sql, hf_err *err)
{
    g_autoptr(hf_rows) dead = hf_sql_query(
        sql, err, "select id, url from holdfast.nodes where expires < clock_timestamp()");
    for (int row = 0; dead && row < hf_rows_count(dead); row++) {
        hf_sql_value id = hf_sql_int(hf_rows_int(dead, row, 0));
        if (!hf_sql_do(sql, err,
                       "select pg_terminate_backend(pid) from pg_stat_activity where datname = "
                       "current_database() and usename = session_user and application_name = "
                       "'" HF_SQL_NAME_PREFIX "' || $1",
                       id))
            return false;
        g_autoptr(hf_rows) struck = hf_sql_query(
            sql, err,
            "with dead as (delete from holdfast.nodes where id = $1 and expires < "
            "clock_timestamp() returning url), noted as (insert into holdfast.lost select url, "
            "clock_timestamp() from dead where url not in (select url from holdfast.nodes where "
            "id <> $1) on conflict do nothing) select url from dead",
            id);
        if (!struck)
            return false;
        if (hf_rows_count(struck) > 0)
            hf_log(HF_LOG_WARNING,
                   "the node at %s did not renew its lease, and is given up for dead",
                   hf_rows_bytes(dead, row, 1).data);
    }
    return dead != NULL;
}

/* A row of bigints for each placement, as the text of a two-dimensional array. */
static char *as_table(const GArray *placements)
{
    GString *text = g_string_new("{");
    for (guint i = 0; i < placements->len; i++) {
        const hf_placement *each = &g_array_index(placements, hf_placement, i);
        g_string_append_printf(text, "%s{%" PRId64 ",%" PRId64 ",%d,%" PRId64 "}", i ? "," : "",
                               each->journal, each->heir, each->moving,
                               each->heir_is_ready ? (int64_t)each->followed : -1);
    }
    return g_string_free(g_string_append_c(text, '}'), false);
}

/* It passes over rows that another node is changing, since waiting could cost the lease. What is
 * left out is said again next time. */
#define GIVEN                                                                             \
    "with given as (select journal, t[i][2] heir, t[i][3] <> 0 moving, "                  \
    " nullif(t[i][4], -1) followed"                                                       \
    " from (select $1::bigint[] t) t, generate_subscripts(t, 1) i, holdfast.placements p" \
    " where p.journal = t[i][1] for no key update of p skip locked) "

static bool note(hf_sql *sql, const char *statement, const GArray *placements, hf_err *err)
{
    g_autofree char *table = as_table(placements);
    return placements->len == 0 || hf_sql_do(sql, err, statement, hf_sql_text(table));
}

static bool note_placements(hf_sql *sql, const hf_answer *answer, hf_err *err)
{
    return note(sql,
                GIVEN "update holdfast.placements p set followed = given.followed from given "
                      "where p.journal = given.journal and p.heir = given.heir",
                answer->followed, err) &&
           note(sql,
                GIVEN "update holdfast.placements p set moving = given.moving, heir = (select id "
                      "from holdfast.nodes where id = given.heir for key share skip locked), "
                      "followed = case when p.heir = given.heir then p.followed end "
                      "from given where p.journal = given.journal",
                answer->planned, err);
}

static bool note_fault(hf_sql *sql, const hf_answer *answer, hf_err *err)
{
    g_autofree char *reason = g_utf8_make_valid(answer->stopped.reason.message, -1);
    return !answer->stopped.journal ||
           hf_sql_do(sql, err,
                     "update holdfast.placements set fault = $2, fault_epoch = $3 where journal = "
                     "(select journal from holdfast.placements where journal = $1 "
                     "for no key update skip locked)",
                     hf_sql_int(answer->stopped.journal), hf_sql_text(reason),
                     hf_sql_int(answer->stopped.epoch));
}

static char *text_at(const hf_rows *rows, int row, int column)
{
    return g_strdup(hf_rows_bytes(rows, row, column).data);
}

static bool read_nodes(hf_sql *sql, hf_roll *roll, hf_err *err)
{
    g_autoptr(hf_rows) rows = hf_sql_query(
        sql, err,
        "select id, url, fingerprint, version, (extract(epoch from joined) * 1000)::bigint, "
        "leaving, key from holdfast.nodes order by id");
    for (int row = 0; rows && row < hf_rows_count(rows); row++) {
        hf_node *node = g_new(hf_node, 1);
        *node = (hf_node){.id = hf_rows_int(rows, row, 0),
                          .url = text_at(rows, row, 1),
                          .fingerprint = text_at(rows, row, 2),
                          .version = text_at(rows, row, 3),
                          .joined_ms = hf_rows_int(rows, row, 4),
                          .leaving = hf_rows_int(rows, row, 5)};
        hf_bytes key = hf_rows_bytes(rows, row, 6);
        memcpy(node->key, key.data, MIN(key.size, sizeof node->key));
        g_ptr_array_add(roll->nodes, node);
    }
    return rows != NULL;
}

static bool read_lost(hf_sql *sql, hf_roll *roll, hf_err *err)
{
    g_autoptr(hf_rows) rows = hf_sql_query(
        sql, err,
        "select url, (extract(epoch from at) * 1000)::bigint from holdfast.lost where "
        "url not in (select url from holdfast.nodes) and " LOST_LATELY " order by url");
    for (int row = 0; rows && row < hf_rows_count(rows); row++) {
        hf_bytes url = hf_rows_bytes(rows, row, 0);
        hf_lost_node *node = g_malloc0(sizeof *node + url.size + 1);
        node->at_ms = hf_rows_int(rows, row, 1);
        memcpy(node->url, url.data, url.size);
        g_ptr_array_add(roll->lost, node);
    }
    return rows != NULL;
}

/* A placement is only a plan, so those that somebody has deleted are begun anew. */
static bool replace_lost_placements(hf_sql *sql, hf_err *err)
{
    g_autoptr(hf_rows) made = hf_sql_query(
        sql, err,
        "with made as (insert into holdfast.placements select id from holdfast.journals "
        "where not exists (select from holdfast.placements where journal = id) "
        "and id not in (select journal from holdfast.losses) "
        "for key share skip locked on conflict do nothing returning journal) "
        "select path from made join holdfast.journals on id = journal");
    for (int row = 0; made && row < hf_rows_count(made); row++)
        hf_log(HF_LOG_WARNING,
               "holdfast.placements had no row for %s, so one is made anew; no message is affected",
               hf_rows_bytes(made, row, 0).data);
    return made != NULL;
}

/* The originals that a repair keeps have no placement. */
static bool read_placements(hf_sql *sql, hf_roll *roll, hf_err *err)
{
    g_autoptr(hf_rows) rows = hf_sql_query(
        sql, err,
        "select id, owner, epoch, finish, heir, moving, heir is not null and followed is not null, "
        "followed, path, case when fault_epoch = epoch then fault else '' end, journal is null "
        "from holdfast.journals left join holdfast.placements on journal = id "
        "where id not in (select journal from holdfast.losses)");
    bool is_any_lost = false;
    for (int row = 0; rows && row < hf_rows_count(rows); row++) {
        hf_placement found = {.journal = hf_rows_int(rows, row, 0),
                              .owner = hf_rows_int(rows, row, 1),
                              .epoch = hf_rows_int(rows, row, 2),
                              .end = hf_rows_offset(rows, row, 3),
                              .heir = hf_rows_int(rows, row, 4),
                              .moving = hf_rows_int(rows, row, 5),
                              .heir_is_ready = hf_rows_int(rows, row, 6),
                              .followed = hf_rows_offset(rows, row, 7)};
        g_hash_table_insert(roll->placements, text_at(rows, row, 8),
                            g_memdup2(&found, sizeof found));
        if (hf_rows_bytes(rows, row, 9).size > 0)
            g_hash_table_insert(roll->faults, text_at(rows, row, 8), text_at(rows, row, 9));
        is_any_lost |= hf_rows_int(rows, row, 10) != 0;
    }
    return rows && (!is_any_lost || replace_lost_placements(sql, err));
}

hf_roll *hf_roll_call(hf_sql *sql, const hf_answer *answer, hf_err *err)
{
    hf_roll *roll = hf_roll_new();
    if ((!answer->joins || join(sql, &answer->node, err)) &&
        renew(sql, answer, &roll->has_synchronous_standby, err) &&
        (!answer->evicts || evict(sql, err)) && note_placements(sql, answer, err) &&
        note_fault(sql, answer, err) && read_placements(sql, roll, err) &&
        read_lost(sql, roll, err) && read_nodes(sql, roll, err))
        return roll;
    hf_roll_free(roll);
    return NULL;
}

bool hf_roll_strike(hf_sql *sql, int64_t node, hf_err *err)
{
    return hf_sql_do(sql, err, "delete from holdfast.nodes where id = $1", hf_sql_int(node));
}
