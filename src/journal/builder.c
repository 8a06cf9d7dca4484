#include "journal/builder.h"

#include "journal/internal.h"

enum {
    GROWTH_SHARE = 16, /* A new segment is this share of what there is, within the usual sizes. */
    BATCHES_PER_SEGMENT = 4,
};

struct hf_builder {
    hf_volume *volume;
    uint64_t least_segment_bytes;
    uint64_t salt, last_id;
    uint64_t start, end; /* Of what has been written. */
    GString *bytes;      /* What follows: a copy, or room for a marker and then blobs. */
    GString *records;
};

hf_builder *hf_builder_new(const hf_journal_conf *conf, hf_new_journal journal, hf_err *err)
{
    hf_storage *storage = conf->storage;
    hf_volume *volume = NULL;
    if (!storage->destroy(storage, conf->path, err) ||
        !storage->create(storage, conf->path, journal.salt, journal.start, err) ||
        !(volume = storage->open(storage, conf->path, err)) || !volume->calls->claim(volume, err)) {
        hf_volume_free(volume);
        return NULL;
    }
    hf_builder *builder = g_new(hf_builder, 1);
    *builder = (hf_builder){.volume = volume,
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
    hf_volume_free(builder->volume);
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
    while (self->volume->calls->extent(self->volume).manifest.limit < end) {
        if (!self->volume->calls->grow(self->volume, segment_bytes(self), self->start, err))
            return false;
    }
    if (!self->volume->calls->write(self->volume, self->end, hf_bytes_of(self->bytes), err))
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
    return write_bytes(builder, err) &&
           builder->volume->calls->finish(builder->volume, builder->end, err);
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
