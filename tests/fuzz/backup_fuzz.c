/* Backups. Most inputs are compressed here, so that they get past Zstandard's checksum. */
#include "core/backup.h"
#include "core/backup_format.h"
#include "core/restore.h"
#include "fuzz/fuzz.h"
#include "journal/format.h"
#include "sim/stock.h"

#include <zstd.h>

enum { JOURNALS = 2, PARTS = 1 + 2 * JOURNALS, MAX_PLAIN_BYTES = 1024 * 1024 };

/* A real backup, decompressed: its header, and an entry and the bytes of each journal. */
typedef struct {
    sim_client *origin;
    GString *plain;
    size_t starts[PARTS];
} sample;

static void ignore_wake(G_GNUC_UNUSED hf_task *task)
{
}

static GString *back_up(sim_client *client)
{
    GString *bytes = g_string_new(NULL);
    hf_task wake = {.run = ignore_wake};
    hf_backup *backup = NULL;
    while (!(backup = hf_backup_start(client->broker, client->tenant, &sim_operator, &client->err)))
        g_assert_true(sim_should_retry(client));
    for (hf_bytes piece = {.size = 1}; piece.size > 0; hf_append(bytes, piece)) {
        while (!hf_backup_next(backup, &piece, &wake, &client->err)) {
            g_assert_cmpint(client->err.code, ==, HF_E_AGAIN);
            sim_settle(client->world);
        }
    }
    hf_backup_free(backup);
    sim_settle(client->world);
    return bytes;
}

static const sample *the_sample(void)
{
    static sample made;
    if (made.origin)
        return &made;
    made.origin = sim_client_new(1);
    sim_stock(made.origin, 6);
    g_autoptr(GString) backup = back_up(made.origin);
    made.plain = g_string_set_size(g_string_new(NULL), MAX_PLAIN_BYTES);
    size_t size = ZSTD_decompress(made.plain->str, MAX_PLAIN_BYTES, backup->str, backup->len);
    g_assert_false(ZSTD_isError(size));
    g_string_truncate(made.plain, size);
    for (size_t part = 1, at = HF_BACKUP_ROW_BYTES; part < PARTS; part += 2) {
        hf_backup_entry entry;
        hf_err err;
        fuzz_require(hf_backup_get_entry(made.plain->str + at, &entry, &err), &err);
        made.starts[part] = at;
        made.starts[part + 1] = at + HF_BACKUP_ROW_BYTES;
        at += HF_BACKUP_ROW_BYTES + entry.extent.end - entry.extent.start;
    }
    return &made;
}

/* With a NULL check it only verifies. */
static bool restore(hf_check *check, hf_bytes backup, size_t piece_bytes)
{
    hf_err err = {0};
    g_autoptr(hf_restore) restoring = hf_restore_new(check, &err);
    fuzz_require(restoring, &err);
    while (backup.size > 0) {
        hf_bytes piece = {backup.data, MIN(backup.size, piece_bytes)};
        if (!fuzz_outcome(hf_restore_add(restoring, piece, &err), &err))
            return false;
        backup = hf_after(backup, piece.size);
    }
    return fuzz_outcome(hf_restore_finish(restoring, &err), &err);
}

static void verify(hf_bytes input)
{
    g_assert_cmpint(restore(NULL, input, 1 + input.size % 7), ==, restore(NULL, input, input.size));
}

static void assert_is_whole(sim_client *client)
{
    g_auto(sim_check) again = sim_check_of(client);
    fuzz_require(hf_check_data(&again.check, &client->err), &client->err);
    if (again.check.damaged > 0)
        g_error("%s", again.report->str);
    fuzz_require(sim_open(client), &client->err);
    g_autoptr(GPtrArray) items = sim_inventory(client);
    for (guint i = 0; i < items->len; i++) {
        const sim_item *item = items->pdata[i];
        if (!item->damaged && !sim_is_stock_body(item->body))
            g_error("nobody sent this: %s", item->line);
    }
}

/* A restore leaves no file, or else a data directory that is whole and can be served. */
static void restore_plain(hf_bytes plain)
{
    size_t room = ZSTD_compressBound(plain.size);
    g_autofree char *compressed = g_malloc(room);
    hf_bytes backup = {compressed, ZSTD_compress(compressed, room, plain.data, plain.size, 1)};
    g_autoptr(sim_client) client = sim_client_beside(the_sample()->origin, 1);
    g_auto(sim_check) check = sim_check_of(client);
    if (restore(&check.check, backup, backup.size)) {
        g_assert_true(restore(NULL, backup, backup.size));
        assert_is_whole(client);
        return;
    }
    g_autoptr(GPtrArray) paths = sim_disk_paths(client->world->disk);
    g_assert_cmpuint(paths->len, ==, 0);
}

/* Each change is three varints: a part, a place in it, and what to do there. */
static void restore_changed(hf_bytes changes)
{
    enum { CUT = 256, DROP_BLOCK, REPEAT_PARTS, MOST_CHANGES = 16 };
    const sample *original = the_sample();
    g_autoptr(GString) plain = g_string_new_len(original->plain->str, (gssize)original->plain->len);
    hf_reader in = {.rest = changes};
    for (int i = 0; i < MOST_CHANGES && in.rest.size > 0 && plain->len > 0; i++) {
        size_t start = original->starts[hf_get_varint(&in) % PARTS];
        size_t at = (start + hf_get_varint(&in)) % plain->len;
        uint64_t action = hf_get_varint(&in);
        if (action == CUT)
            g_string_truncate(plain, at);
        else if (action == DROP_BLOCK)
            g_string_erase(plain, (gssize)at, (gssize)MIN(plain->len - at, HF_BLOCK_BYTES));
        else if (action == REPEAT_PARTS)
            hf_append(plain, hf_after(hf_bytes_of(original->plain), start));
        else
            plain->str[at] = (char)(plain->str[at] ^ (char)action);
    }
    restore_plain(hf_bytes_of(plain));
}

fuzz_parser *const fuzz_parsers[] = {verify, restore_plain, restore_changed, NULL};
