/* The commands that work on a data directory itself, while no server does. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "core/restore.h"
#include "server/files.h"
#include "server/loop.h"
#include "server/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 256 * HF_KIB };

typedef struct {
    hf_check check;
    char *path;
    hf_loop *loop;  /* Only for its clock and its randomness. */
    hf_err silence; /* Why the report is not whole. */
} data_directory;

static void close_directory(data_directory *self)
{
    if (self->check.disk)
        hf_disk_free(self->check.disk);
    if (self->loop)
        hf_loop_free(self->loop);
    g_free(self->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(data_directory, close_directory)

static void say(hf_check *check, const char *line)
{
    hf_say(&HF_OWNER(check, data_directory, check)->silence, "%s", line);
}

static data_directory name_directory(const hf_invocation *call)
{
    const char *given = hf_options_get_or_variable(call->options, "data");
    return (data_directory){.check.say = say,
                            .path =
                                given ? hf_resolve_path(given, NULL) : hf_default_data_directory()};
}

static bool open_directory(data_directory *self, hf_err *err)
{
    hf_machine_raise_file_limit(); /* Each segment takes a descriptor. */
    if (!(self->loop = hf_loop_new(err)))
        return false;
    self->check.runtime = hf_loop_runtime(self->loop);
    return (self->check.disk = hf_disk_open(self->path, err)) != NULL;
}

static bool check_was_heard(const data_directory *self, hf_err *err)
{
    return self->silence.code == HF_OK ||
           hf_fail(err, self->silence.code, "%s", self->silence.message);
}

/* New files are for their owner alone, so a server could not open those of another user. */
static bool check_ownership(const char *path, const struct stat *status, hf_err *err)
{
    return status->st_uid == geteuid() ||
           hf_fail(err, HF_E_CONFLICT, "%s belongs to user %u; run this as that user", path,
                   status->st_uid);
}

static void declare_data(hf_options *options, G_GNUC_UNUSED const hf_noun *noun)
{
    hf_options_declare(options, &(hf_option){"data", "DIR", "The data directory (HOLDFAST_DATA)"});
}

static void declare_check(hf_options *options, const hf_noun *noun)
{
    declare_data(options, noun);
    hf_options_declare(options, &(hf_option){"repair", NULL, "Save what can be saved"});
}

static bool check(const hf_invocation *call, hf_err *err)
{
    g_auto(data_directory) data = name_directory(call);
    bool repairs = hf_options_has(call->options, "repair");
    struct stat status;
    if (stat(data.path, &status) != 0)
        return hf_fail(err, HF_E_IO, "cannot open %s: %s", data.path, g_strerror(errno));
    if ((repairs && !check_ownership(data.path, &status, err)) || !open_directory(&data, err))
        return false;
    if (!(repairs ? hf_repair_data : hf_check_data)(&data.check, err))
        return hf_wrap(err, "%s", data.path);
    size_t damaged = data.check.damaged;
    if (damaged > 0 && !repairs)
        return hf_fail(
            err, HF_E_DAMAGED,
            "%s has damage in %zu journal%s; restore a backup, or save what is left with "
            "--repair",
            data.path, damaged, hf_plural(damaged));
    return check_was_heard(&data, err) &&
           hf_say(err, "%s is %s", data.path, damaged > 0 ? "repaired" : "whole");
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
    g_auto(data_directory) data = name_directory(call);
    const char *path = hf_operand(call, 0);
    bool is_piped = g_str_equal(path, "-");
    struct stat status;
    if (stat(data.path, &status) == 0 && !check_ownership(data.path, &status, err))
        return false;
    int file = is_piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return hf_fail(err, HF_E_IO, "cannot open %s: %s", path, g_strerror(errno));
    bool restored = open_directory(&data, err) &&
                    restore_from(file, &data.check, is_piped ? "the backup" : path, err);
    close(file);
    if (!restored)
        return hf_wrap(err, "cannot restore to %s", data.path);
    if (data.check.damaged > 0)
        return hf_fail(err, HF_E_DAMAGED,
                       "the server's data was damaged when it was backed up; %s has all but the "
                       "loss that is listed, and can be served",
                       data.path);
    return check_was_heard(&data, err) && hf_say(err, "restored to %s", data.path);
}

const hf_command hf_data_commands[] = {
    {
        .name = "check",
        .summary = "Verify the data of a stopped server, or repair it",
        .epilogue = "It reads every record and every body, names what is lost, and exits with 1 if "
                    "anything\n"
                    "is. --repair writes each damaged journal anew, and keeps the originals and "
                    "the list of\n"
                    "the loss in the data directory, under " HF_DAMAGED_DIRECTORY "/.\n"
                    "\n"
                    "Examples:\n"
                    "  holdfast check --data /var/lib/holdfast\n"
                    "  holdfast check --data /var/lib/holdfast --repair\n",
        .is_local = true,
        .declare = declare_check,
        .run = check,
    },
    {
        .name = "restore",
        HF_OPERANDS("FILE", 1, 1),
        .summary = "Make a data directory from a backup",
        .epilogue =
            "The directory must be new or empty. A FILE of - is standard input. Users sign in\n"
            "with the passwords that they had when the backup was taken.\n"
            "\n"
            "Example:\n"
            "  holdfast restore monday.backup --data /var/lib/holdfast\n",
        .is_local = true,
        .declare = declare_data,
        .run = restore,
    },
    {0},
};
