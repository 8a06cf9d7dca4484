/* The commands that work on the data itself: a directory that no server is using, or a cluster's
 * database. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "core/restore.h"
#include "postgres/database.h"
#include "server/files.h"
#include "server/local.h"
#include "server/loop.h"
#include "server/machine.h"
#include "server/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 256 * HF_KIB,
    ASSUMED_LEASE_MS = 5000, /* It only bounds the wait for nodes to hear of a restore. */
};

typedef struct {
    hf_check check;
    char *url; /* NULL for a data directory. It may hold a password. */
    hf_database *database;
    char *path;       /* With a database, NULL or a scratch directory. */
    const char *name; /* For people. */
    hf_loop *loop;    /* Only for its clock and its randomness. */
    hf_err silence;   /* Why the report is not whole. */
} place;

static void close_place(place *self)
{
    if (self->check.disk)
        hf_disk_free(self->check.disk);
    if (self->url && self->path) {
        g_autofree char *tenants = g_build_filename(self->path, HF_TENANTS_DIRECTORY, NULL);
        rmdir(tenants);
        rmdir(self->path);
    }
    if (self->database)
        hf_database_free(self->database);
    if (self->loop)
        hf_loop_free(self->loop);
    g_free(self->path);
    g_free(self->url);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(place, close_place)

static void say(hf_check *check, const char *line)
{
    hf_say(&HF_OWNER(check, place, check)->silence, "%s", line);
}

/* A node has a data directory too, so a database wins unless --data is given. */
static bool find_place(place *self, const hf_options *options, hf_err *err)
{
    self->check.say = say;
    bool names_directory = hf_options_has(options, "data");
    if (names_directory &&
        (hf_options_has(options, "postgres") || hf_options_has(options, "config")))
        return hf_fail(err, HF_E_INVALID, "give either --data or a database, not both");
    if (!names_directory && !hf_settings_find_database(options, &self->url, err))
        return false;
    if (!self->url && hf_options_has(options, "config"))
        return hf_fail(err, HF_E_INVALID,
                       "the config file does not set postgres; name a data directory with --data");
    g_auto(hf_local_server) local = {0};
    if (!self->url && !hf_local_server_find(options, &local, err))
        return false;
    if (local.is_service && local.database)
        self->url = g_steal_pointer(&local.database);
    else
        self->path = g_steal_pointer(&local.data);
    HF_ASSERT(self->url || self->path);
    self->name = self->url ? "the database" : self->path;
    return true;
}

typedef enum { TO_READ, TO_REPAIR, TO_RESTORE } intent;

static bool open_database(place *self, intent aim, hf_err *err)
{
    static const hf_schema_leave leaves[] = {
        [TO_READ] = HF_MAY_READ, [TO_REPAIR] = HF_MAY_UPGRADE, [TO_RESTORE] = HF_MAY_CREATE};
    self->database = hf_database_open(&(hf_database_conf){.runtime = self->check.runtime,
                                                          .url = self->url,
                                                          .lease_ms = ASSUMED_LEASE_MS,
                                                          .leave = leaves[aim],
                                                          .is_session = true},
                                      err);
    if (!self->database || (aim != TO_READ && !hf_database_take_turn(self->database, err)))
        return false;
    self->check.database = hf_database_storage(self->database);
    g_autoptr(GError) error = NULL;
    return aim != TO_RESTORE || (self->path = g_dir_make_tmp("holdfast-restore-XXXXXX", &error)) ||
           hf_fail(err, HF_E_IO, "cannot unpack the backup: %s", error->message);
}

/* New files are for their owner alone, so a server could not open those of another user. */
static bool check_directory(const char *path, intent aim, hf_err *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return aim == TO_RESTORE || hf_fail(err, HF_E_IO, "cannot open it: %s", g_strerror(errno));
    return aim == TO_READ || status.st_uid == geteuid() ||
           hf_fail(err, HF_E_CONFLICT, "it belongs to user %u; run this as that user",
                   status.st_uid);
}

static bool open_place(place *self, intent aim, hf_err *err)
{
    hf_machine_raise_file_limit(); /* Each segment takes a descriptor. */
    if (!(self->loop = hf_loop_new(err)))
        return false;
    self->check.runtime = hf_loop_runtime(self->loop);
    return (self->url ? open_database(self, aim, err) : check_directory(self->path, aim, err)) &&
           (!self->path || (self->check.disk = hf_disk_open(self->path, err)));
}

static bool check_was_heard(const place *self, hf_err *err)
{
    return self->silence.code == HF_OK ||
           hf_fail(err, self->silence.code, "%s", self->silence.message);
}

static const hf_option place_options[] = {
    {"data", "DIR", "The data directory (HOLDFAST_DATA)"},
    {"postgres", "URL", "A cluster's database, in its place (HOLDFAST_POSTGRES)"},
    {"config", "FILE", "A node's config file, for that URL (HOLDFAST_CONFIG)"},
    {0},
};

static void declare_check(hf_options *options, G_GNUC_UNUSED const hf_noun *noun)
{
    hf_options_declare_all(options, place_options);
    hf_options_declare(options, &(hf_option){"repair", NULL, "Save what can be saved"});
}

static void declare_restore(hf_options *options, G_GNUC_UNUSED const hf_noun *noun)
{
    hf_options_declare_all(options, place_options);
    hf_options_declare(options, &(hf_option){"tenant", "TENANT", "Only this one, and its users"});
}

static bool check(const hf_invocation *call, hf_err *err)
{
    g_auto(place) data = {0};
    bool repairs = hf_options_has(call->options, "repair");
    if (!find_place(&data, call->options, err))
        return false;
    if (!open_place(&data, repairs ? TO_REPAIR : TO_READ, err) ||
        !(repairs ? hf_repair_data : hf_check_data)(&data.check, err))
        return hf_wrap(err, "%s", data.name);
    size_t damaged = data.check.damaged;
    if (damaged > 0 && !repairs)
        return hf_fail(
            err, HF_E_DAMAGED,
            "%s has damage in %zu journal%s; restore a backup, or save what is left with "
            "--repair",
            data.name, damaged, hf_plural(damaged));
    return check_was_heard(&data, err) &&
           hf_say(err, "%s is %s", data.name, damaged > 0 ? "repaired" : "whole");
}

static bool restore_from(int file, hf_check *into, const char *name, hf_err *err)
{
    g_autoptr(hf_restore) restore = hf_restore_new(into, err);
    if (!restore)
        return false;
    g_autofree char *buffer = g_malloc(READ_BYTES);
    bool going = true;
    for (ssize_t count = 1; going && count > 0;) {
        count = hf_read_some(file, buffer, READ_BYTES);
        if (count < 0)
            going = hf_fail(err, HF_E_IO, "%s", g_strerror(errno));
        else
            going = count > 0 ? hf_restore_add(restore, (hf_bytes){buffer, (size_t)count}, err)
                              : hf_restore_finish(restore, err);
    }
    return going || hf_wrap(err, "%s", name);
}

static bool restore(const hf_invocation *call, hf_err *err)
{
    g_auto(place) data = {.check.tenant = hf_options_get(call->options, "tenant")};
    const char *path = hf_operand(call, 0);
    bool is_piped = g_str_equal(path, "-");
    data.check.actor =
        (hf_actor){.user = g_get_user_name(), .via = "command line", .peer = g_get_host_name()};
    if (!find_place(&data, call->options, err))
        return false;
    int file = is_piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return hf_fail(err, HF_E_IO, "cannot open %s: %s", path, g_strerror(errno));
    bool restored = open_place(&data, TO_RESTORE, err) &&
                    restore_from(file, &data.check, is_piped ? "the backup" : path, err);
    close(file);
    if (!restored)
        return hf_wrap(err, "cannot restore to %s", data.name);
    if (data.check.damaged > 0)
        return hf_fail(err, HF_E_DAMAGED,
                       "the server's data was damaged when it was backed up; %s has all but the "
                       "loss that is listed, and can be served",
                       data.name);
    return check_was_heard(&data, err) && hf_say(err, "restored to %s", data.name);
}

const hf_command hf_data_commands[] = {
    {
        .name = "check",
        .summary = "Verify the data of a stopped server or of a cluster, or repair it",
        .epilogue =
            "It reads every record and every body, names what is lost, and exits with 1 if\n"
            "anything is. --repair writes each damaged journal anew, and keeps the originals and\n"
            "the list of the loss, under " HF_DAMAGED_DIRECTORY "/. A cluster's nodes may go on.\n"
            "\n"
            "Examples:\n"
            "  holdfast check --data /var/lib/holdfast\n"
            "  holdfast check --data /var/lib/holdfast --repair\n"
            "  holdfast check --postgres postgresql://holdfast@db.example.com/holdfast\n",
        .is_local = true,
        .declare = declare_check,
        .run = check,
    },
    {
        .name = "restore",
        HF_OPERANDS("FILE", 1, 1),
        .summary = "Put a backup in a data directory or a cluster",
        .epilogue =
            "An empty directory or database gets all of it. A stopped server's directory, or a\n"
            "cluster that may be running, gains its tenants and their users, unless one of their\n"
            "names is taken. A FILE of - is standard input. Users sign in with the passwords\n"
            "that they had when the backup was taken.\n"
            "\n"
            "Examples:\n"
            "  holdfast restore monday.backup --data /var/lib/holdfast\n"
            "  holdfast restore monday.backup --tenant shop --config /etc/holdfast/holdfast.conf\n",
        .is_local = true,
        .declare = declare_restore,
        .run = restore,
    },
    {0},
};
