#include "journal/builder.h"

#include "journal/internal.h"

enum {
    GROWTH_SHARE = 16, /* A new segment is this share of what there is, within the usual sizes. */
    BATCHES_PER_SEGMENT = 4,
};

struct hf_builder {
    hf_segments *segments;
    uint64_t least_segment_bytes;
    uint64_t salt, last_id;
    uint64_t start, end; /* Of what has been written. */
    GString *bytes;      /* What follows: a copy, or room for a marker and then blobs. */
    GString *records;
};

bool hf_remove_journal(hf_disk *disk, const char *path, hf_err *err)
{
    return disk->make_directory(disk, path, err) && hf_segments_destroy(disk, path, err);
}

hf_builder *hf_builder_new(const hf_journal_conf *conf, hf_new_journal journal, hf_err *err)
{
    hf_segments *segments = NULL;
    if (!hf_remove_journal(conf->disk, conf->path, err) ||
        !hf_segments_create(conf->disk, conf->path, journal.salt, journal.start, err) ||
        !(segments = hf_segments_open(conf->disk, conf->path, err)))
        return NULL;
    hf_builder *builder = g_new(hf_builder, 1);
    *builder = (hf_builder){.segments = segments,
                            .least_segment_bytes = hf_least_segment_bytes(conf),
                            .salt = journal.salt,
                            .last_id = journal.last_id,
                            .start = journal.start,
                            .end = journal.start,
                            .bytes = g_string_new(NULL),
                            .records = g_string_new(NULL)};
    return builder;
}

void hf_builder_free(hf_builder *builder)
{
    if (!builder)
        return;
    hf_segments_free(builder->segments);
    g_string_free(builder->bytes, true);
    g_string_free(builder->records, true);
    g_free(builder);
}

static uint64_t segment_bytes(const hf_builder *self)
{
    uint64_t owned = self->end - self->start;
    return hf_usual_segment_bytes(owned / GROWTH_SHARE, self->least_segment_bytes, owned);
}

static bool has_enough(const hf_builder *self)
{
    return self->bytes->len + self->records->len >= segment_bytes(self) / BATCHES_PER_SEGMENT;
}

static bool write_bytes(hf_builder *self, hf_err *err)
{
    uint64_t end = self->end + self->bytes->len;
    while (hf_segments_extent(self->segments).manifest.limit < end) {
        if (!hf_segments_grow(self->segments, segment_bytes(self), self->start, err))
            return false;
    }
    if (!hf_segments_write(self->segments, self->end, hf_bytes_of(self->bytes), err))
        return false;
    self->end = end;
    g_string_truncate(self->bytes, 0);
    return true;
}

bool hf_builder_copy(hf_builder *builder, hf_bytes bytes, hf_err *err)
{
    hf_append(builder->bytes, bytes);
    return !has_enough(builder) || write_bytes(builder, err);
}

bool hf_builder_finish_copy(hf_builder *builder, hf_err *err)
{
    return write_bytes(builder, err) && hf_segments_mark(builder->segments, builder->end, err);
}

GString *hf_builder_records(hf_builder *builder)
{
    return builder->records;
}

static GString *open_batch(hf_builder *self)
{
    return g_string_set_size(self->bytes, MAX(self->bytes->len, (size_t)HF_MARKER_BYTES));
}

hf_blob hf_builder_add_blob(hf_builder *builder, hf_bytes head, hf_bytes body)
{
    /* It is sealed with a body that is then cut off. */
    hf_bytes sealed = body.data ? body : HF_LITERAL("?");
    return (hf_blob){hf_blob_append(builder->salt, builder->end, open_batch(builder), head, sealed),
                     (uint32_t)hf_blob_size(head.size, body.size)};
}

static bool write_batch(hf_builder *self, hf_err *err)
{
    hf_marker marker = hf_batch_close(self->end, self->last_id, open_batch(self), self->records);
    hf_batch_seal(self->salt, &marker, self->bytes->str);
    g_string_truncate(self->records, 0);
    return write_bytes(self, err);
}

bool hf_builder_step(hf_builder *builder, hf_err *err)
{
    return !has_enough(builder) || write_batch(builder, err);
}

bool hf_builder_finish(hf_builder *builder, hf_err *err)
{
    /* An empty batch comes last, as after a shutdown. */
    return (builder->records->len == 0 || write_batch(builder, err)) && write_batch(builder, err) &&
           hf_builder_finish_copy(builder, err);
}
