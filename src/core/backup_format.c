#include "core/backup_format.h"

#include "core/places.h"
#include "journal/format.h"

enum { WORD = 8 };

static const char magic[] = "HFBACKUP";

static void put_row(GString *out, const uint64_t *words, size_t count, const char *text)
{
    char row[HF_BACKUP_ROW_BYTES] = {0};
    for (size_t i = 0; i < count; i++)
        hf_store_u64(row + i * WORD, words[i]);
    g_strlcpy(row + count * WORD, text, sizeof row - count * WORD);
    hf_append(out, (hf_bytes){row, sizeof row});
}

static uint64_t get_word(hf_reader *in)
{
    return hf_load_u64(hf_get_raw(in, WORD).data);
}

void hf_backup_put_header(GString *out, hf_backup_header header)
{
    uint64_t words[] = {hf_load_u64(magic), HF_FORMAT_VERSION, (uint64_t)header.taken_ms,
                        header.journals};
    put_row(out, words, G_N_ELEMENTS(words), "");
}

void hf_backup_put_entry(GString *out, const hf_backup_entry *entry)
{
    uint64_t words[] = {entry->extent.salt, entry->extent.start, entry->extent.end};
    put_row(out, words, G_N_ELEMENTS(words), entry->directory);
}

bool hf_backup_get_header(const char row[HF_BACKUP_ROW_BYTES], hf_backup_header *header,
                          hf_err *err)
{
    hf_reader in = {.rest = {row, HF_BACKUP_ROW_BYTES}};
    if (get_word(&in) != hf_load_u64(magic))
        return hf_fail(err, HF_E_DAMAGED, "it is not a backup of Holdfast");
    if (!hf_check_format_version(get_word(&in), err))
        return false;
    header->taken_ms = (int64_t)get_word(&in);
    header->journals = get_word(&in);
    return header->journals > 0 || hf_fail(err, HF_E_DAMAGED, "it has no journals");
}

/* The directory is about to be made, so it must be no other than one of ours. */
bool hf_backup_get_entry(const char row[HF_BACKUP_ROW_BYTES], hf_backup_entry *entry, hf_err *err)
{
    hf_reader in = {.rest = {row, HF_BACKUP_ROW_BYTES}};
    hf_snapshot_extent *extent = &entry->extent;
    extent->salt = get_word(&in);
    extent->start = get_word(&in);
    extent->end = get_word(&in);
    memcpy(entry->directory, in.rest.data, sizeof entry->directory);
    entry->directory[sizeof entry->directory - 1] = '\0';
    g_autofree char *tenant = hf_tenant_name_in(entry->directory);
    return ((tenant || g_str_equal(entry->directory, HF_SYSTEM_DIRECTORY)) &&
            extent->start <= extent->end && extent->end < UINT64_MAX / 2 &&
            (extent->start | extent->end) % HF_BLOCK_BYTES == 0) ||
           hf_fail(err, HF_E_DAMAGED, "it is damaged: a journal's entry is malformed");
}
