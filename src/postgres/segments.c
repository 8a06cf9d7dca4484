/* Adding, dropping and reusing a journal's segments.
 *
 * Lengthening a table is a third of what a large batch costs PostgreSQL, and making or dropping one
 * takes milliseconds. So a fast writer empties a segment that it has passed, keeps it as its spare,
 * and later moves it to the journal's end. To every other node, a spare is a passed segment. */
#include "postgres/volume.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    FAST_SEGMENT_BYTES = 24 * HF_MIB,
    MOST_SPARE_BYTES = 48 * HF_MIB, /* Tables grow while a long transaction keeps their old rows. */
    SETTLE_US = 5000, /* For the statements to end that could still see the deleted rows. */
};

/* Locks segment $2 of journal $1, if it is passed. The database has to say so: a node that was
 * frozen may take for passed what its successor has filled again. */
#define PASSED                                                                 \
    "select id from holdfast.segments where id = $2 and journal = $1 "         \
    "and start < (select max(start) from holdfast.segments where journal = $1" \
    "             and start <= (select start from holdfast.journals where id = $1)) for update"

#define IS_UNPINNED "pg_try_advisory_xact_lock(" HF_PIN("$1") ")"

#define EMPTY                                                                                  \
    "with due as (select from (" PASSED ") passed where " IS_UNPINNED                          \
    "             and pg_total_relation_size('%1$s') + pg_total_relation_size('%2$s') <= $3)," \
    "batches as (delete from %1$s where exists (select from due)),"                            \
    "blobs as (delete from %2$s where exists (select from due)) "                              \
    "select from due"

/* True once the segment is not there to be dropped. */
#define DROP                                 \
    "select case when " IS_UNPINNED " then " \
    "coalesce((select holdfast.drop_segment(id) from (" PASSED ") passed), true) end"

/* A database that has gone back in time may have rows in the spare again. */
#define REUSE                                                                                   \
    "with fence as (select from holdfast.journals where id = $1 and epoch = $2 and finish = $3" \
    "               for no key update)"                                                         \
    "update holdfast.segments set start = $3 from fence where id = %1$" PRId64                  \
    " and not exists (select from holdfast.batches_%1$" PRId64 ") returning id"

static hf_pg_segment segment_number(const hf_pg_volume *self, guint index)
{
    return g_array_index(self->segments, hf_pg_segment, index);
}

/* Under lock. */
static uint64_t end_of_segment(const hf_pg_volume *self, guint index)
{
    return index + 1 < self->segments->len ? segment_number(self, index + 1).start : UINT64_MAX;
}

bool hf_pg_segment_at(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment, uint64_t *end)
{
    pthread_mutex_lock(&self->lock);
    guint count = self->segments->len;
    while (count > 0 && segment_number(self, count - 1).start > offset)
        count--;
    if (count > 0) {
        *segment = segment_number(self, count - 1);
        *end = end_of_segment(self, count - 1);
    }
    pthread_mutex_unlock(&self->lock);
    return count > 0;
}

hf_extent hf_pg_extent(hf_volume *volume)
{
    hf_pg_volume *self = hf_pg_volume_of(volume);
    pthread_mutex_lock(&self->lock);
    /* Where the last segment is due to end: the journal asks again only when it grows or trims, and
     * would often pass a segment too late for it to be the next spare. */
    guint count = self->segments->len;
    uint64_t due =
        count ? segment_number(self, count - 1).start + self->segment_bytes : self->limit;
    hf_extent extent = {.manifest = {self->salt, self->start, self->limit, self->start},
                        .first_limit = MIN(due, self->limit),
                        .largest_bytes = self->segment_bytes};
    for (guint i = count; i-- > 1 && segment_number(self, i).start > self->start;) {
        extent.first_limit = segment_number(self, i).start;
        extent.largest_bytes =
            MAX(extent.largest_bytes, extent.first_limit - segment_number(self, i - 1).start);
    }
    pthread_mutex_unlock(&self->lock);
    return extent;
}

/* Gives the id of a segment that begins at offset, unless the node has been deposed. */
static hf_rows *add_or_reuse(hf_pg_volume *self, uint64_t offset, hf_err *err)
{
    int64_t spare = atomic_exchange(&self->spare, 0);
    if (spare == 0)
        return hf_database_query(self->database, err, "select holdfast.add_segment($1, $2)",
                                 hf_sql_int(self->id), hf_sql_int(self->epoch));
    g_autofree char *reuse = g_strdup_printf(REUSE, spare);
    return hf_database_query(self->database, err, reuse, hf_sql_int(self->id),
                             hf_sql_int(self->epoch), hf_sql_offset(offset));
}

bool hf_pg_has_room(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment)
{
    return hf_pg_segment_at(self, offset, segment, &(uint64_t){0}) &&
           offset - segment->start < self->segment_bytes;
}

bool hf_pg_find_room(hf_pg_volume *self, uint64_t offset, hf_pg_segment *segment, hf_err *err)
{
    if (hf_pg_has_room(self, offset, segment))
        return true;
    g_autoptr(hf_rows) rows = add_or_reuse(self, offset, err);
    if (!rows)
        return false;
    *segment =
        (hf_pg_segment){hf_rows_count(rows) > 0 ? hf_rows_int(rows, 0, 0) : 0, .start = offset};
    if (segment->id == 0)
        return hf_fail(err, HF_E_UNAVAILABLE, HF_PG_DEPOSED);
    pthread_mutex_lock(&self->lock);
    g_array_append_vals(self->segments, segment, 1);
    pthread_mutex_unlock(&self->lock);
    return true;
}

/* A tool does not, so that it leaves no spare behind. */
static bool wants_spare(const hf_pg_volume *self)
{
    return self->spare == 0 && self->segment_bytes >= FAST_SEGMENT_BYTES &&
           hf_database_node(self->database) != 0;
}

/* Whatever fails here, the segment can still be dropped. */
static bool try_to_empty(hf_pg_volume *self, int64_t id)
{
    g_autofree char *batches = g_strdup_printf("holdfast.batches_%" PRId64, id);
    g_autofree char *blobs = g_strdup_printf("holdfast.blobs_%" PRId64, id);
    g_autofree char *empty = g_strdup_printf(EMPTY, batches, blobs);
    g_autofree char *vacuum = g_strdup_printf("vacuum (truncate false) %s, %s", batches, blobs);
    hf_err ignored;
    g_autoptr(hf_rows) emptied =
        hf_database_query(self->database, &ignored, empty, hf_sql_int(self->id), hf_sql_int(id),
                          hf_sql_int(MOST_SPARE_BYTES));
    if (!emptied || hf_rows_count(emptied) == 0)
        return false;
    g_usleep(SETTLE_US);
    return hf_database_do(self->database, &ignored, vacuum);
}

/* The id of the first segment if it lies before the start and nothing holds it; otherwise 0. */
static int64_t first_if_passed(hf_pg_volume *self)
{
    pthread_mutex_lock(&self->lock);
    bool passed = end_of_segment(self, 0) <= MIN(self->start, hf_pg_least_held(self));
    int64_t id = passed ? segment_number(self, 0).id : 0;
    pthread_mutex_unlock(&self->lock);
    return id;
}

bool hf_pg_drop_passed(hf_pg_volume *self, hf_err *err)
{
    for (int64_t id; (id = first_if_passed(self));) {
        bool is_spare = wants_spare(self) && try_to_empty(self, id);
        if (!is_spare) {
            g_autoptr(hf_rows) dropped =
                hf_database_query(self->database, err, DROP, hf_sql_int(self->id), hf_sql_int(id));
            if (!dropped || !hf_rows_int(dropped, 0, 0))
                return dropped != NULL;
        }
        pthread_mutex_lock(&self->lock);
        g_array_remove_index(self->segments, 0);
        if (is_spare)
            self->spare = id;
        pthread_mutex_unlock(&self->lock);
    }
    return true;
}
