/* A piece comes from the page cache, or else by a thread. An extract that is freed while its thread
 * reads lingers until that is done. */
#include "journal/extract.h"

#include "journal/internal.h"

/* Where a body lies, and what it should be. */
typedef struct {
    hf_stretch *stretch;
    size_t size;
    uint64_t checksum;
    int64_t since_us;
} origin;

struct hf_extract {
    hf_journal *journal; /* NULL once it has been freed. */
    origin body;
    size_t position;
    hf_running_sum *sum; /* Of what lies before position. */
    hf_task *wake;

    bool reading, has_read;
    hf_work work; /* The thread owns what follows while reading. */
    hf_err failure;
    char piece[HF_PIECE_BYTES];
};

static bool find_body(hf_journal *journal, hf_blob blob, origin *body, hf_err *err)
{
    hf_blob_parts parts;
    if (blob.offset >= journal->commit.synced_end) {
        hf_commit_hurry(journal);
        return hf_fail(err, HF_E_AGAIN, "a message is being written to disk");
    }
    if (!hf_journal_read(journal, blob, false, &parts, err))
        return false;
    uint64_t offset = blob.offset + blob.size - parts.body_size;
    *body =
        (origin){.stretch = journal->volume->calls->hold(journal->volume, offset, parts.body_size),
                 .size = parts.body_size,
                 .checksum = hf_blob_body_checksum(parts.head.data - HF_BLOB_FRAME_BYTES),
                 .since_us = hf_monotonic_us(journal->conf.runtime)};
    return true;
}

static size_t piece_size(const hf_extract *self)
{
    return MIN(self->body.size - self->position, sizeof self->piece);
}

static void read_piece(hf_work *work)
{
    hf_extract *self = HF_OWNER(work, hf_extract, work);
    self->body.stretch->read(self->body.stretch, self->position, self->piece, piece_size(self),
                             &self->failure);
}

static void on_read(hf_work *work)
{
    hf_extract *self = HF_OWNER(work, hf_extract, work);
    self->reading = false;
    self->has_read = true;
    if (self->journal)
        hf_task_soon(self->journal->conf.runtime, self->wake);
    else
        hf_extract_free(self);
}

hf_extract *hf_extract_open(hf_journal *journal, hf_blob blob, hf_err *err)
{
    origin body;
    if (!find_body(journal, blob, &body, err))
        return NULL;
    hf_extract *self = g_new0(hf_extract, 1);
    self->journal = journal;
    self->body = body;
    self->sum = hf_running_sum_new();
    self->work = (hf_work){read_piece, on_read};
    return self;
}

void hf_extract_free(hf_extract *extract)
{
    if (!extract)
        return;
    extract->journal = NULL;
    if (extract->reading)
        return;
    extract->body.stretch->free(extract->body.stretch);
    hf_running_sum_free(extract->sum);
    g_free(extract);
}

size_t hf_extract_size(const hf_extract *extract)
{
    return extract->body.size;
}

/* Leaves the piece, or else a failure, in self; false if that takes a while. */
static bool fetch(hf_extract *self)
{
    if (self->has_read) {
        self->has_read = false;
        return true;
    }
    if (self->reading)
        return false;
    self->failure.code = HF_OK;
    if (self->body.stretch->read_cached(self->body.stretch, self->position, self->piece,
                                        piece_size(self)))
        return true;
    self->reading = true;
    hf_offload(self->journal->conf.runtime, HF_LANE_READ, &self->work);
    return false;
}

static bool has_lost_files(const hf_extract *self)
{
    hf_journal *journal = self->journal;
    if (journal->state != HF_JOURNAL_SERVING)
        return true;
    int64_t age_ms = (hf_monotonic_us(journal->conf.runtime) - self->body.since_us) / 1000;
    hf_stretch_state state = self->body.stretch->get_state(self->body.stretch);
    return state == HF_STRETCH_LOST ||
           (state == HF_STRETCH_DROPPED &&
            (journal->space.reported_full || age_ms > HF_EXTRACT_GRACE_MS));
}

bool hf_extract_next(hf_extract *extract, hf_bytes *piece, hf_task *wake, hf_err *err)
{
    *piece = (hf_bytes){extract->piece, piece_size(extract)};
    if (piece->size == 0)
        return true;
    extract->wake = wake;
    if (!fetch(extract))
        return hf_fail(err, HF_E_AGAIN, "a message is being read from disk");
    /* Asked after the read, so that a file that was reused during it shows. */
    if (has_lost_files(extract))
        return hf_fail(err, HF_E_CONFLICT, "its space in the journal has been given up");
    if (extract->failure.code != HF_OK) {
        *err = extract->failure;
        return false;
    }
    uint64_t sum = hf_running_sum_add(extract->sum, *piece);
    if (extract->position + piece->size == extract->body.size && sum != extract->body.checksum)
        return hf_fail(err, HF_E_DAMAGED, "its checksum is wrong");
    extract->position += piece->size;
    return true;
}

bool hf_extract_follow(hf_extract *extract, hf_blob copy, hf_err *err)
{
    origin body;
    if (!find_body(extract->journal, copy, &body, err))
        return false;
    if (body.size != extract->body.size || body.checksum != extract->body.checksum) {
        body.stretch->free(body.stretch);
        return hf_fail(err, HF_E_CONFLICT, "its body is no longer kept");
    }
    extract->body.stretch->free(extract->body.stretch);
    extract->body = body;
    return true;
}

void hf_extract_rewind(hf_extract *extract)
{
    extract->position = 0;
    hf_running_sum_free(extract->sum);
    extract->sum = hf_running_sum_new();
}
