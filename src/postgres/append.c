/* Storing a batch, by one statement. The cache takes its copy while PostgreSQL works: nobody reads
 * that far until the write has returned. */
#include "postgres/volume.h"

#include <inttypes.h>

/* A format for the segment's id, a marker's size and a piece's. Each series is in a select list,
 * where PostgreSQL does not first store it as a table. */
#define APPEND                                                                                     \
    "with fence as (update holdfast.journals set finish = $4"                                      \
    "               where id = $1 and epoch = $2 and finish = $3 returning id),"                   \
    "blobs as (insert into holdfast.blobs_%1$" PRId64                                              \
    "          select $3 + %2$d + at, substring($7 from at + 1 for %3$d)"                          \
    "          from (select generate_series(0, length($7) - 1, %3$d) as at from fence) pieces)"    \
    "insert into holdfast.batches_%1$" PRId64                                                      \
    " select $3 + at, case at when 0 then $2 else 0 end, $5, substring($6 from at + 1 for %3$d)"   \
    " from (select generate_series(0, greatest(length($6) - 1, 0), %3$d) as at from fence) pieces" \
    " returning start"

typedef struct {
    hf_sql_value values[8];
} append;

static char *statement_for(hf_pg_segment segment)
{
    return g_strdup_printf(APPEND, segment.id, HF_MARKER_BYTES, HF_PIECE_BYTES);
}

static append append_of(const hf_pg_volume *self, uint64_t offset, hf_bytes batch)
{
    hf_marker marker;
    bool is_sealed = hf_marker_decode(self->salt, batch.data, &marker);
    HF_ASSERT(is_sealed && marker.offset == offset);
    hf_bytes blobs = {batch.data + HF_MARKER_BYTES, marker.blob_bytes};
    hf_bytes records = {blobs.data + blobs.size, marker.record_bytes};
    return (append){{hf_sql_int(self->id),
                     hf_sql_int(self->epoch),
                     hf_sql_offset(offset),
                     hf_sql_offset(offset + batch.size),
                     hf_sql_bytes((hf_bytes){batch.data, HF_MARKER_BYTES}),
                     hf_sql_bytes(records),
                     hf_sql_bytes(blobs),
                     {0}}};
}

int hf_pg_begin_write(hf_volume *volume, uint64_t offset, hf_bytes batch)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    hf_pg_segment segment;
    hf_sql *sql =
        hf_pg_has_room(self, offset, &segment) ? hf_database_take_at_once(self->database) : NULL;
    if (!sql)
        return -1;
    g_autofree char *statement = statement_for(segment);
    if (!hf_sql_is_prepared(sql, statement)) {
        hf_database_give_back(self->database, sql);
        return -1;
    }
    self->appending = sql;
    append given = append_of(self, offset, batch);
    int socket = hf_sql_start_at_once(sql, statement, given.values);
    hf_shelf_add(self->shelf, offset, batch);
    return socket;
}

bool hf_pg_is_answered(hf_volume *volume)
{
    return hf_sql_is_answered(hf_pg_volume_of(volume)->appending);
}

/* If it has taken a connection, that is in appending, even when it fails. */
static bool begin_patiently(hf_pg_volume *self, uint64_t offset, hf_bytes batch, hf_err *err)
{
    hf_pg_segment segment;
    if (!hf_pg_find_room(self, offset, &segment, err) ||
        !(self->appending = hf_database_take(self->database, err)))
        return false;
    g_autofree char *statement = statement_for(segment);
    append given = append_of(self, offset, batch);
    if (!hf_sql_start(self->appending, statement, given.values, err))
        return false;
    hf_shelf_add(self->shelf, offset, batch);
    return true;
}

static bool await_commit(hf_sql *sql, hf_err *err)
{
    g_autoptr(hf_rows) stored = hf_sql_finish(sql, err);
    return stored && (hf_rows_count(stored) > 0 || hf_fail(err, HF_E_UNAVAILABLE, HF_PG_DEPOSED));
}

bool hf_pg_write(hf_volume *volume, uint64_t offset, hf_bytes batch, hf_err *err)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    bool stored = (self->appending || begin_patiently(self, offset, batch, err)) &&
                  await_commit(self->appending, err);
    if (self->appending)
        hf_database_give_back(self->database, g_steal_pointer(&self->appending));
    if (stored)
        self->last = (hf_pg_batch){offset, offset + batch.size, self->epoch};
    else
        hf_shelf_truncate(self->shelf, offset);
    return stored;
}
