/* What is read back from disk: records, and whole journals on the simulator's disk. */
#include "core/state.h"
#include "fuzz/fuzz.h"
#include "journal/format.h"
#include "sim/client.h"

static void read_records(hf_bytes input)
{
    for (hf_reader in = {.rest = input}; in.rest.size > 0;) {
        hf_record record;
        hf_err err = {0};
        if (!fuzz_outcome(hf_record_get(&in, &record, &err), &err))
            return;
        g_autoptr(GString) written = g_string_new(NULL);
        g_autoptr(GString) again = g_string_new(NULL);
        hf_record_put(written, &record);
        hf_reader back = {.rest = hf_bytes_of(written)};
        fuzz_require(hf_record_get(&back, &record, &err), &err);
        g_assert_true(hf_reader_finished(&back));
        hf_record_put(again, &record);
        g_assert_true(g_string_equal(again, written));
    }
}

static void read_properties(hf_bytes input)
{
    g_autoptr(GString) again = g_string_new(NULL);
    hf_bytes rest = input;
    hf_bytes name;
    for (hf_value value; hf_properties_next(&rest, &name, &value);)
        hf_properties_add(again, name, value);
    g_assert_true(fuzz_has_properties(hf_bytes_of(again), input));
    rest = input;
    for (hf_attempt attempt; hf_attempts_next(&rest, &attempt);)
        g_assert_cmpuint(attempt.error.size, <, input.size);
}

static const char *const bodies[] = {"first", "second", "third"};

static sim_client *with_messages(void)
{
    sim_client *client = sim_client_new(1);
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++)
        sim_send(client, bodies[i]);
    return client;
}

/* Each change is four varints: a file, a block, a place in it, and what to do there. */
static void damage(sim_disk *disk, hf_bytes changes)
{
    enum { CUT = 256, ZERO_BLOCK, COPY_BLOCK };
    g_autoptr(GPtrArray) paths = sim_disk_paths(disk);
    for (hf_reader in = {.rest = changes}; in.rest.size > 0;) {
        GByteArray *file = sim_disk_contents(disk, paths->pdata[hf_get_varint(&in) % paths->len]);
        size_t blocks = file->len / HF_BLOCK_BYTES;
        if (blocks == 0)
            continue;
        uint8_t *block = file->data + hf_get_varint(&in) % blocks * HF_BLOCK_BYTES;
        size_t place = hf_get_varint(&in) % HF_BLOCK_BYTES;
        uint64_t action = hf_get_varint(&in);
        if (action == CUT)
            g_byte_array_set_size(file, (guint)(block + place - file->data));
        else if (action == ZERO_BLOCK)
            memset(block, 0, HF_BLOCK_BYTES);
        else if (action == COPY_BLOCK)
            memmove(block, file->data + place % blocks * HF_BLOCK_BYTES, HF_BLOCK_BYTES);
        else
            block[place] ^= (uint8_t)action;
    }
}

/* Damage is reported, or else every message is there: whole, or marked as damaged. */
static void open_damaged(hf_bytes input)
{
    g_autoptr(sim_client) client = with_messages();
    sim_close(client);
    damage(client->world->disk, input);
    if (!fuzz_outcome(sim_open(client), &client->err))
        return;
    g_autoptr(sim_result) found = sim_browse_all(client, "q");
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        if (!sim_message_at(found, i)->queued.damaged)
            g_assert_cmpstr(sim_message_at(found, i)->body, ==, bodies[i]);
    }
}

/* A batch whose checksums are right, and whose records may make no sense. */
static void replay_batch(hf_bytes input)
{
    g_autoptr(sim_client) client = with_messages();
    hf_journal *journal = client->tenant->journal;
    while (!hf_journal_reserve(journal, HF_CLAIM_GROW, input.size, &client->err))
        g_assert_true(sim_should_retry(client));
    hf_append(hf_journal_records(journal), input);
    g_assert_true(sim_await(client));
    sim_close(client);
    if (!fuzz_outcome(sim_open(client), &client->err))
        return;
    sim_advance_ms(client->world, 1000);
    const char *const queues[] = {"q", "r"}; /* The seeds define the second. */
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        if (sim_queue(client, queues[i]))
            sim_result_free(sim_browse_all(client, queues[i]));
        if (sim_queue(client, queues[i]))
            sim_result_free(sim_receive(client, queues[i], NULL, 10));
    }
}

fuzz_parser *const fuzz_parsers[] = {read_records, read_properties, open_damaged, replay_batch,
                                     NULL};
