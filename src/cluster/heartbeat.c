/* A beat and a pause take turns on a thread, with a connection of their own. The loop starts each,
 * so a node whose loop is stuck loses its lease.
 *
 * The database counts a lease from when it renews it. The node counts from before it asked, so it
 * always stops serving before the others may start. */
#include "base/log.h"
#include "cluster/member.h"

#include <sys/eventfd.h>

enum {
    BEATS_PER_LEASE = 6,
    LONGEST_PAUSE_MS = 500,
    RECONNECT_AFTER_MS = 200,
    LEASES_ASIDE = 2,
    LONGEST_REST_US = 50000
};

static void begin_beat(hf_cluster *cluster);

static hf_cluster *cluster_of(hf_work *work)
{
    return HF_OWNER(work, hf_cluster, heartbeat.work);
}

static void offload(hf_cluster *cluster, hf_work work)
{
    cluster->heartbeat.work = work;
    hf_offload(cluster->runtime, HF_LANE_COMMIT, &cluster->heartbeat.work);
}

/* The thread's part. */

static bool ensure_connection(hf_cluster *cluster, hf_err *err)
{
    hf_heartbeat *self = &cluster->heartbeat;
    int64_t node = self->answer.node.id;
    if (self->sql && hf_sql_is_usable(self->sql) && hf_sql_node(self->sql) == node)
        return true;
    hf_sql_close(self->sql);
    const char *url = hf_database_get_conf(cluster->conf.database)->url;
    self->sql = hf_sql_connect(&(hf_sql_conf){cluster->runtime, url, node, &self->until_us}, err);
    return self->sql && hf_sql_script(self->sql, "listen holdfast", err);
}

static void beat(hf_work *work)
{
    hf_heartbeat *self = &cluster_of(work)->heartbeat;
    self->result = ensure_connection(cluster_of(work), &self->failure)
                       ? hf_roll_call(self->sql, &self->answer, &self->failure)
                       : NULL;
    if (!self->result)
        g_clear_pointer(&self->sql, hf_sql_close);
}

/* However much news there is, it rests for as long as a beat takes. */
static void pause_beating(hf_work *work)
{
    hf_heartbeat *self = &cluster_of(work)->heartbeat;
    g_usleep((gulong)MIN(self->beat_us, LONGEST_REST_US));
    if (self->sql)
        hf_sql_await_notification(self->sql, self->wake, self->pause_ms);
    else
        g_usleep(RECONNECT_AFTER_MS * G_TIME_SPAN_MILLISECOND);
}

static void sign_off(hf_work *work)
{
    hf_heartbeat *self = &cluster_of(work)->heartbeat;
    hf_err err;
    if (self->sql && !hf_roll_strike(self->sql, self->answer.node.id, &err))
        hf_log(HF_LOG_WARNING, "this node's lease is left to run out: %s", err.message);
    g_clear_pointer(&self->sql, hf_sql_close);
}

/* The loop's part. */

static void lose_lease(hf_cluster *cluster, const char *why)
{
    hf_task_cancel(&cluster->heartbeat.lapse);
    hf_database_set_lease(cluster->conf.database, cluster->self.id, 0);
    cluster->heartbeat.behind_since_us = 0;
    if (!cluster->has_lease)
        return;
    cluster->has_lease = false;
    hf_log(HF_LOG_ERROR, "this node has lost its lease, and serves nothing until it has one: %s",
           why);
    hf_duties_interrupt(cluster, &(hf_err){HF_E_UNAVAILABLE, HF_NO_LEASE});
    hf_task_wake_all(cluster->runtime, &cluster->awaiting_news);
}

static void on_lapse(hf_task *task)
{
    hf_cluster *cluster = HF_OWNER(task, hf_cluster, heartbeat.lapse);
    lose_lease(cluster, "it was not renewed in time");
}

/* Ids follow the clock, so the eldest node is the first on the roll. */
static void become_new_node(hf_cluster *cluster)
{
    uint32_t chance = 0;
    hf_random(cluster->runtime, &chance, sizeof chance);
    hf_random(cluster->runtime, cluster->self.key, sizeof cluster->self.key);
    cluster->self.id =
        (int64_t)hf_first_id_at(hf_now_ms(cluster->runtime)) + chance % (1 << HF_ID_BITS_PER_MS);
    cluster->heartbeat.answer.joins = true;
    hf_database_set_lease(cluster->conf.database, cluster->self.id, 0);
}

/* When the database has been away, every lease has run out, and the others get time to renew. */
static void put_off_evicting(hf_cluster *cluster)
{
    cluster->heartbeat.evicts_from_us =
        hf_monotonic_us(cluster->runtime) + cluster->lease_ms * 1000;
}

static void note_failure(hf_cluster *cluster)
{
    hf_heartbeat *self = &cluster->heartbeat;
    if (!g_str_equal(self->trouble.message, self->failure.message))
        hf_log(HF_LOG_ERROR, "cannot renew this node's lease: %s", self->failure.message);
    self->trouble = self->failure;
    put_off_evicting(cluster);
    if (self->failure.code == HF_E_CONFLICT) {
        lose_lease(cluster, self->failure.message);
        become_new_node(cluster);
    }
}

/* Whoever changes the system journal waits only so long for this node. */
static bool has_fallen_behind(hf_cluster *cluster)
{
    hf_standing system = hf_journal_get_standing(hf_system_journal(cluster));
    const hf_placement *known = g_hash_table_lookup(cluster->roll->placements, system.path);
    int64_t *since_us = &cluster->heartbeat.behind_since_us;
    int64_t now_us = hf_monotonic_us(cluster->runtime);
    if (!known || system.writes || system.position >= known->end)
        *since_us = 0;
    else if (*since_us == 0)
        *since_us = now_us;
    return *since_us != 0 && now_us - *since_us > cluster->lease_ms * 1000;
}

/* A node that can renew its lease but cannot work lets it run out, so that others take over. */
static bool stands_aside(hf_cluster *cluster)
{
    bool starved = hf_database_was_starved(cluster->conf.database);
    if (!cluster->has_lease || !(starved || has_fallen_behind(cluster)))
        return false;
    lose_lease(cluster, starved ? "PostgreSQL gives it no connection for its journals"
                                : "it cannot keep up with the system journal");
    cluster->heartbeat.aside_until_us =
        hf_monotonic_us(cluster->runtime) + LEASES_ASIDE * cluster->lease_ms * 1000;
    return true;
}

static void extend_lease(hf_cluster *cluster)
{
    hf_heartbeat *self = &cluster->heartbeat;
    hf_storage *storage = hf_database_storage(cluster->conf.database);
    if (cluster->has_lease && !storage->check_lease(storage, &(hf_err){0}))
        on_lapse(&self->lapse);
    hf_duties_notice_repairs(cluster, self->result);
    hf_roll_free(cluster->roll);
    cluster->roll = g_steal_pointer(&self->result);

    int64_t left_ms = (self->until_us - hf_monotonic_us(cluster->runtime)) / 1000;
    if (left_ms <= 0) {
        put_off_evicting(cluster);
        return;
    }
    if (!cluster->has_lease) {
        hf_log(HF_LOG_INFO, "this node is in the cluster as %s", cluster->self.url);
        if (self->evicts_from_us != 0)
            put_off_evicting(cluster);
    }
    self->evicts_from_us = MAX(self->evicts_from_us, 1);
    self->answer.joins = false;
    self->trouble = (hf_err){0};
    cluster->has_lease = true;
    hf_database_set_lease(cluster->conf.database, cluster->self.id, self->until_us);
    hf_task_after(cluster->runtime, &self->lapse, left_ms);
    hf_duties_take_roll(cluster);
    hf_vigil_review(cluster);
}

static void on_paused(hf_work *work)
{
    begin_beat(cluster_of(work));
}

static void on_beat(hf_work *work)
{
    hf_cluster *cluster = cluster_of(work);
    hf_heartbeat *self = &cluster->heartbeat;
    g_array_unref(self->answer.followed);
    g_array_unref(self->answer.planned);
    self->beat_us = hf_monotonic_us(cluster->runtime) - (self->until_us - cluster->lease_ms * 1000);
    if (cluster->closing || (self->result && stands_aside(cluster)))
        g_clear_pointer(&self->result, hf_roll_free);
    else if (self->result)
        extend_lease(cluster);
    else
        note_failure(cluster);
    hf_task_wake_all(cluster->runtime, &cluster->awaiting_news);
    offload(cluster, (hf_work){pause_beating, on_paused});
}

static void on_signed_off(G_GNUC_UNUSED hf_work *work)
{
}

static void begin_beat(hf_cluster *cluster)
{
    hf_heartbeat *self = &cluster->heartbeat;
    int64_t now_us = hf_monotonic_us(cluster->runtime);
    self->until_us = now_us + cluster->lease_ms * 1000;
    if (cluster->closing) {
        offload(cluster, (hf_work){sign_off, on_signed_off});
        return;
    }
    eventfd_read(self->wake, &(eventfd_t){0});
    if (now_us < self->aside_until_us) {
        offload(cluster, (hf_work){pause_beating, on_paused});
        return;
    }
    self->answer = (hf_answer){.node = cluster->self,
                               .lease_ms = cluster->lease_ms,
                               .joins = self->answer.joins,
                               .evicts = now_us >= self->evicts_from_us,
                               .seen = hf_journal_get_standing(hf_system_journal(cluster)).position,
                               .followed = g_array_new(false, false, sizeof(hf_placement)),
                               .planned = g_array_copy(cluster->planned)};
    g_array_set_size(cluster->planned, 0);
    hf_duties_report(cluster, self->answer.followed);
    hf_duties_report_fault(cluster, &self->answer);
    offload(cluster, (hf_work){beat, on_beat});
}

void hf_heartbeat_start(hf_cluster *cluster)
{
    hf_heartbeat *self = &cluster->heartbeat;
    self->pause_ms = (int)MIN(cluster->lease_ms / BEATS_PER_LEASE, LONGEST_PAUSE_MS);
    self->lapse.run = on_lapse;
    become_new_node(cluster);
    begin_beat(cluster);
}

void hf_cluster_refresh(hf_cluster *cluster)
{
    eventfd_write(cluster->heartbeat.wake, 1);
}
