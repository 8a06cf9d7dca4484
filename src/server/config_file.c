#include "server/config_file.h"

#include "server/files.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Cuts, in place, the quotes and the comment from what follows the "=". NULL if it is malformed. */
static char *bare_value(char *text)
{
    const char *first = text + strspn(text, " \t");
    if (*first == '"' || *first == '\'') {
        g_strchug(text);
        char *closing = strchr(text + 1, text[0]);
        if (!closing || !strchr("#", closing[1 + strspn(closing + 1, " \t")]))
            return NULL;
        *closing = '\0';
        return text + 1;
    }
    for (char *c = text; *c; c++) {
        if (g_ascii_isspace(c[0]) && c[1] == '#') {
            *c = '\0';
            break;
        }
    }
    return g_strstrip(text);
}

static bool read_section(const char *line, size_t number, const hf_config_reader *reader,
                         hf_err *err)
{
    g_auto(GStrv) parts = g_regex_split_simple("^\\[\\s*(.*?)\\s*\\]\\s*(?:#.*)?$", line, 0, 0);
    return g_strv_length(parts) > 1 ? reader->section(reader->context, parts[1], number, err)
                                    : hf_fail(err, HF_E_INVALID, "a section's line ends with ]");
}

static bool read_line(char *line, size_t number, const hf_config_reader *reader, hf_err *err)
{
    g_strstrip(line);
    if (!*line || *line == '#' || *line == ';' ||
        (!reader->section && g_ascii_strcasecmp(line, "[holdfast]") == 0))
        return true;

    /* Text copied from a page has these. Unseen, one would become part of a path or a secret. */
    if (g_strstr_len(line, (gssize)strcspn(line, "\"'#"), NO_BREAK_SPACE))
        return hf_fail(err, HF_E_INVALID,
                       "this line has a no-break space; type a plain one, or quote the value");
    if (*line == '[' && reader->section)
        return read_section(line, number, reader, err);
    char *equals = strchr(line, '=');
    if (!equals)
        return hf_fail(err, HF_E_INVALID, "expected `key = value`");
    const char *value = bare_value(equals + 1);
    if (!value)
        return hf_fail(err, HF_E_INVALID, "a value that starts with a quote must end with it");

    g_autofree char *key = g_ascii_strdown(line, equals - line);
    return reader->entry(reader->context, g_strdelimit(g_strchomp(key), "_", '-'), value, number,
                         err);
}

bool hf_config_file_read(const char *path, const hf_config_reader *reader, hf_err *err)
{
    g_autoptr(GString) text = hf_read_text_file(path, HF_MIB, err);
    if (!text)
        return false;

    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\n|\r", text->str, G_REGEX_RAW, 0);
    for (size_t i = 0; lines[i]; i++)
        if (!read_line(lines[i], i + 1, reader, err))
            return hf_wrap(err, "%s:%zu", hf_describe_file(path), i + 1);
    return true;
}
