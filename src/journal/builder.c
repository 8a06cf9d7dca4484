#include "journal/builder.h"

#include "journal/internal.h"

enum {
    GROWTH_SHARE = 16, /* A new segment is this share of what there is, within the usual sizes. */
    BATCHES_PER_SEGMENT = 4,
};

struct hf_builder {
    hf_volume *volume;
    bool spreads;
    uint64_t least_segment_bytes;
    uint64_t salt, last_id;
    uint64_t start, end; /* Of what has been written. */
    uint64_t synced;     /* As the volume had it at first. */
    GString *bytes;      /* What follows: a copy, or room for a marker and then blobs. */
    GString *records;
};

static hf_builder *open_and_claim(const hf_journal_conf *conf, uint64_t last_id, hf_err *err)
{
    hf_volume *volume = conf->storage->open(conf->storage, conf->path, err);
    if (!volume || !volume->calls->claim(volume, err)) {
        hf_volume_free(volume);
        return NULL;
    }
    hf_label manifest = volume->calls->extent(volume).manifest;
    hf_builder *builder = g_new(hf_builder, 1);
    *builder = (hf_builder){.volume = volume,
                            .spreads = conf->read_everywhere && volume->calls->spread,
                            .least_segment_bytes = hf_least_segment_bytes(conf),
                            .salt = manifest.salt,
                            .last_id = last_id,
                            .start = manifest.start,
                            .end = manifest.start,
                            .synced = manifest.synced,
                            .bytes = g_string_new(NULL),
                            .records = g_string_new(NULL)};
    return builder;
}

hf_builder *hf_builder_new(const hf_journal_conf *conf, hf_new_journal journal, hf_err *err)
{
    hf_storage *storage = conf->storage;
    return storage->destroy(storage, conf->path, err) &&
                   storage->create(storage, conf->path, journal.salt, journal.start, err)
               ? open_and_claim(conf, journal.last_id, err)
               : NULL;
}

static bool note_last_id(void *builder, const hf_marker *marker, G_GNUC_UNUSED hf_bytes records,
                         G_GNUC_UNUSED hf_err *err)
{
    hf_builder *self = builder;
    self->last_id = MAX(self->last_id, marker->last_id);
    return true;
}

hf_builder *hf_builder_extend(const hf_journal_conf *conf, uint64_t last_id, hf_err *err)
{
    g_autoptr(hf_builder) self = open_and_claim(conf, last_id, err);
    for (hf_replayed replayed = {.has_more = true}; self && replayed.has_more;) {
        if (!self->volume->calls->replay(self->volume, conf->name, note_last_id, self, &replayed,
                                         err))
            return NULL;
        self->end = replayed.end;
    }
    return g_steal_pointer(&self);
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
        if (!self->volume->calls->grow(self->volume, segment_bytes(self), self->synced, err))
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
    return (builder->bytes->len == 0 || write_bytes(builder, err)) &&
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
    if (builder->spreads) { /* One write, so that a failure means that nothing was added. */
        hf_err unheard;     /* Every node reads on by itself. */
        if (!write_batch(builder, err))
            return false;
        builder->volume->calls->spread(builder->volume, &unheard);
        return true;
    }
    /* An empty batch comes last, as after a shutdown. */
    return (builder->records->len == 0 || write_batch(builder, err)) && write_batch(builder, err) &&
           hf_builder_finish_copy(builder, err);
}
