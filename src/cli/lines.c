#include "cli/lines.h"

#include "base/text.h"
#include "server/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 256 * 1024 };

struct hf_line_file {
    char *name;
    int descriptor;
    struct stat opened;
    size_t longest_line;
    off_t start, offset;
    GString *buffer;
    size_t taken, number;
};

static bool fail_to_read(const hf_line_file *file, hf_err *err)
{
    return hf_fail(err, HF_E_IO, "cannot read %s: %s", file->name, g_strerror(errno));
}

/* The copy has no name, so nothing is left behind. */
static bool spool(hf_line_file *file, hf_err *err)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "holdfast-XXXXXX", NULL);
    char chunk[CHUNK_BYTES];
    int copy = g_mkstemp(path);
    bool is_written = copy >= 0 && unlink(path) == 0;
    ssize_t count = 0;
    while (is_written && (count = hf_read_some(file->descriptor, chunk, CHUNK_BYTES)) > 0) {
        errno = ENOSPC; /* What a short write means. */
        is_written = write(copy, chunk, (size_t)count) == count;
    }
    if (!is_written)
        hf_err_set(err, HF_E_IO, "cannot copy %s to %s: %s; name a file, or set TMPDIR", file->name,
                   g_get_tmp_dir(), g_strerror(errno));
    else if (count < 0)
        fail_to_read(file, err);
    close(file->descriptor);
    file->descriptor = copy;
    return is_written && count == 0;
}

static bool prepare(hf_line_file *file, hf_err *err)
{
    if (file->descriptor < 0 || fstat(file->descriptor, &file->opened) != 0)
        return fail_to_read(file, err);
    if (S_ISREG(file->opened.st_mode)) {
        file->start = file->offset = lseek(file->descriptor, 0, SEEK_CUR);
        return true;
    }
    return spool(file, err) &&
           (fstat(file->descriptor, &file->opened) == 0 || fail_to_read(file, err));
}

hf_line_file *hf_line_file_open(const char *path, size_t longest_line, hf_err *err)
{
    bool is_named = path && !g_str_equal(path, "-");
    hf_line_file *file = g_new(hf_line_file, 1);
    *file = (hf_line_file){.name = g_strdup(hf_describe_file(is_named ? path : NULL)),
                           .longest_line = longest_line,
                           .buffer = g_string_new(NULL)};
    file->descriptor = is_named ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (prepare(file, err))
        return file;
    hf_line_file_close(file);
    return NULL;
}

void hf_line_file_close(hf_line_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    g_string_free(file->buffer, true);
    g_free(file->name);
    g_free(file);
}

/* Drops the lines that were taken, and adds *count bytes: none at the end. */
static bool read_more(hf_line_file *file, size_t *count, hf_err *err)
{
    GString *buffer = g_string_erase(file->buffer, 0, (gssize)file->taken);
    size_t held = buffer->len;
    file->taken = 0;
    g_string_set_size(buffer, held + CHUNK_BYTES);
    ssize_t got = pread(file->descriptor, buffer->str + held, CHUNK_BYTES, file->offset);
    struct stat now;
    if (got < 0 || fstat(file->descriptor, &now) != 0)
        return fail_to_read(file, err);
    if (now.st_size != file->opened.st_size ||
        memcmp(&now.st_mtim, &file->opened.st_mtim, sizeof now.st_mtim) != 0)
        return hf_fail(err, HF_E_CONFLICT, "%s has changed while it was read", file->name);
    *count = (size_t)got;
    g_string_truncate(buffer, held + *count);
    file->offset += got;
    return true;
}

static bool next_line(hf_line_file *file, hf_bytes *line, hf_err *err)
{
    file->number++;
    for (size_t searched = 0, count = 1;;) {
        hf_bytes rest = hf_after(hf_bytes_of(file->buffer), file->taken);
        const char *end = memchr(rest.data + searched, '\n', rest.size - searched);
        *line = (hf_bytes){rest.size > 0 ? rest.data : NULL,
                           end ? (size_t)(end - rest.data) : rest.size};
        if (line->size > file->longest_line)
            return hf_fail(err, HF_E_TOO_LARGE, "%s:%zu: the line is over the limit of %zu bytes",
                           file->name, file->number, file->longest_line);
        if (end || count == 0) {
            file->taken += line->size + (end != NULL);
            return true;
        }
        searched = rest.size;
        if (!read_more(file, &count, err))
            return false;
    }
}

bool hf_line_file_next(hf_line_file *file, hf_bytes *line, hf_err *err)
{
    while (next_line(file, line, err)) {
        if (!line->data)
            return true;
        *line = hf_trim(hf_without_byte_order_mark(*line)); /* Joined files have several. */
        if (line->size > 0)
            return true;
    }
    return false;
}

size_t hf_line_file_number(const hf_line_file *file)
{
    return file->number;
}

const char *hf_line_file_name(const hf_line_file *file)
{
    return file->name;
}

void hf_line_file_rewind(hf_line_file *file)
{
    g_string_truncate(file->buffer, 0);
    file->taken = file->number = 0;
    file->offset = file->start;
}
