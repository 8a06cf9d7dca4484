/* audit.c: which messages an entry of the audit log concerns. Its body, unless it is empty, is ids
 * of 8 bytes: the lowest, the highest, and then each one if they were few enough. */
#include "core/audit.h"

#include "base/codec.h"
#include "journal/journal.h"

#include <inttypes.h>

enum { ID_BYTES = sizeof(uint64_t), RANGE_IDS = 2 };

void hf_touched_add(hf_touched *touched, uint64_t id)
{
    touched->lowest = touched->count > 0 ? MIN(touched->lowest, id) : id;
    touched->highest = MAX(touched->highest, id);
    if (touched->count < HF_AUDITED_IDS)
        touched->first[touched->count] = id;
    touched->count++;
}

static void put_id(GString *out, uint64_t id)
{
    char stored[ID_BYTES];
    hf_store_u64(stored, id);
    hf_append(out, (hf_bytes){stored, sizeof stored});
}

static uint64_t id_at(hf_bytes body, size_t index)
{
    return hf_load_u64(body.data + index * ID_BYTES);
}

void hf_touched_encode(const hf_touched *touched, GString *out)
{
    put_id(out, touched->lowest);
    put_id(out, touched->highest);
    for (size_t i = 0; touched->count <= HF_AUDITED_IDS && i < touched->count; i++)
        put_id(out, touched->first[i]);
}

static bool body_covers(hf_bytes body, uint64_t id)
{
    size_t count = body.size / ID_BYTES;
    for (size_t i = RANGE_IDS; i < count; i++)
        if (id_at(body, i) == id)
            return true;
    return count == RANGE_IDS && id_at(body, 0) <= id && id <= id_at(body, 1);
}

static bool has_word(hf_bytes text, const char *word)
{
    g_autofree char *copy = g_strndup(text.data, text.size);
    g_auto(GStrv) words = copy ? g_strsplit_set(copy, " ,", -1) : NULL;
    return words && g_strv_contains((const char *const *)words, word);
}

static bool detail_names(hf_bytes properties, uint64_t id)
{
    g_autofree char *digits = g_strdup_printf("%" PRIu64, id);
    hf_bytes name;
    for (hf_value value; hf_properties_next(&properties, &name, &value);)
        if (hf_bytes_equal(name, HF_LITERAL("detail")))
            return has_word(value.string, digits);
    return false;
}

bool hf_audit_concerns(const hf_queued *entry, uint64_t id)
{
    hf_bytes body = entry->message.body;
    return body.size > 0 ? body_covers(body, id) : detail_names(entry->message.properties, id);
}

int64_t hf_audit_earliest_ms(uint64_t id)
{
    return hf_id_time_ms(id);
}
