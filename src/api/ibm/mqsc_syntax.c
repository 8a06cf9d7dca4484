#include "api/ibm/mqsc_syntax.h"

#include "base/text.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

/* Commands. */

static hf_mqsc_command *command_new(void)
{
    hf_mqsc_command *command = g_new0(hf_mqsc_command, 1);
    command->strings = g_string_chunk_new(256);
    return command;
}

void hf_mqsc_free(hf_mqsc_command *command)
{
    g_string_chunk_free(command->strings);
    g_free(command);
}

static char *keep(hf_mqsc_command *command, hf_bytes text)
{
    return g_string_chunk_insert_len(command->strings, text.data, (gssize)text.size);
}

static const char *keep_folded(hf_mqsc_command *command, hf_bytes text)
{
    char *kept = keep(command, text);
    for (char *at = kept; *at; at++)
        *at = g_ascii_toupper(*at);
    return kept;
}

bool hf_mqsc_blame(hf_mqsc_place place, hf_err *err)
{
    return place.line > 0 && hf_wrap(err, "line %u, column %u", place.line, place.column);
}

bool hf_mqsc_is_switch(const char *keyword)
{
    static const char *const switches[] = {"REPLACE", "PURGE",    "FORCE", "SHARE",
                                           "TRIGGER", "HARDENBO", NULL};
    return g_strv_contains(switches, keyword);
}

const hf_mqsc_parameter *hf_mqsc_find(const hf_mqsc_command *command, const char *keyword)
{
    for (size_t i = 0; i < command->count; i++)
        if (g_str_equal(command->parameters[i].keyword, keyword))
            return &command->parameters[i];
    return NULL;
}

static bool resolve_switch(hf_mqsc_parameter *parameter, hf_err *err)
{
    bool negated = g_str_has_prefix(parameter->keyword, "NO");
    const char *keyword = parameter->keyword + (negated ? 2 : 0);
    if (!hf_mqsc_is_switch(keyword))
        return true;
    bool yes = parameter->bare || g_ascii_strcasecmp(parameter->value, "YES") == 0;
    if (!yes && g_ascii_strcasecmp(parameter->value, "NO") != 0)
        return hf_mqsc_fail(parameter->place, err, "%s takes no value but YES or NO",
                            parameter->keyword);
    parameter->keyword = keyword;
    parameter->value = yes != negated ? "YES" : "NO";
    return true;
}

static bool add_parameter(hf_mqsc_command *command, hf_mqsc_parameter parameter, hf_err *err)
{
    parameter.bare = !parameter.value;
    if (!resolve_switch(&parameter, err))
        return false;
    const hf_mqsc_parameter *earlier = hf_mqsc_find(command, parameter.keyword);
    if (earlier && !parameter.value) /* Asking for an attribute again changes nothing. */
        return true;
    if (earlier)
        return hf_mqsc_fail(parameter.place, err, "%.100s is given twice", parameter.keyword);
    if (command->count == HF_MQSC_MAX_PARAMETERS)
        return hf_mqsc_fail(parameter.place, err, "a command may have at most %d parameters",
                            HF_MQSC_MAX_PARAMETERS);
    command->parameters[command->count++] = parameter;
    return true;
}

/* The text form. A reader never rests on a continuation, so the rest of the grammar sees the
 * command as one line. */

typedef struct {
    hf_mqsc_command *command;
    const char *at; /* In text that ends with its only NUL. */
    hf_mqsc_place place;
} reader;

static bool is_among(char character, const char *set)
{
    return character && strchr(set, character);
}

static void step(reader *in, size_t count)
{
    for (; count > 0; count--, in->at++) {
        if (in->at[0] == '\n' || (in->at[0] == '\r' && in->at[1] != '\n'))
            in->place = (hf_mqsc_place){in->place.line + 1, 1};
        else if (((unsigned char)in->at[0] & 0xc0) != 0x80)
            in->place.column++;
    }
}

/* From the start of a line, to that of the first one that is neither blank nor a comment. */
static void skip_idle_lines(reader *in)
{
    for (;;) {
        size_t idle = *in->at == '*' ? strcspn(in->at, LINE_ENDS) : strspn(in->at, BLANKS);
        if (in->at[idle] && !is_among(in->at[idle], LINE_ENDS))
            return;
        step(in, idle);
        if (!*in->at)
            return;
        step(in, 1);
    }
}

/* A line that ends in - goes on at the start of the next, and one that ends in + at its first
 * character that is not blank. */
static void skip_continuations(reader *in)
{
    while (is_among(*in->at, "+-")) {
        bool drops_indent = *in->at == '+';
        size_t length = 1 + strspn(in->at + 1, BLANKS);
        if (!is_among(in->at[length], LINE_ENDS))
            return;
        step(in, length + 1);
        skip_idle_lines(in);
        if (drops_indent)
            step(in, strspn(in->at, BLANKS));
    }
}

static bool take(reader *in, char expected)
{
    if (*in->at != expected)
        return false;
    step(in, 1);
    skip_continuations(in);
    return true;
}

static void skip_separators(reader *in)
{
    while (is_among(*in->at, BLANKS ","))
        take(in, *in->at);
}

static bool at_end(const reader *in)
{
    return !*in->at || is_among(*in->at, LINE_ENDS ";");
}

static bool fail_expecting(const reader *in, const char *expected, hf_err *err)
{
    gunichar found = g_utf8_get_char(in->at);
    if (at_end(in))
        return hf_mqsc_fail(in->place, err, "expected %s, but the command ends", expected);
    if (found == '"' || found > 0x7e || found < ' ')
        return hf_mqsc_fail(in->place, err,
                            "expected %s, not the character U+%04X; text goes in straight single "
                            "quotes",
                            expected, found);
    return hf_mqsc_fail(in->place, err, "expected %s, not \"%c\"", expected, *in->at);
}

static bool read_word(reader *in, const char *expected, const char **word, hf_err *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; g_ascii_isgraph(*in->at) && !is_among(*in->at, "(),;'\""); take(in, *in->at))
        g_string_append_c(text, *in->at);
    if (text->len == 0)
        return fail_expecting(in, expected, err);
    *word = keep_folded(in->command, hf_bytes_of(text));
    skip_separators(in);
    return true;
}

static bool read_value(reader *in, const char **value, hf_err *err)
{
    hf_mqsc_place opening = in->place;
    if (!take(in, '\''))
        return read_word(in, "a value", value, err);
    g_autoptr(GString) text = g_string_new(NULL);
    for (; !take(in, '\'') || *in->at == '\''; take(in, *in->at)) {
        if (!*in->at || is_among(*in->at, LINE_ENDS))
            return hf_mqsc_fail(opening, err, "this quote is not closed on its line");
        g_string_append_c(text, *in->at);
    }
    *value = keep(in->command, hf_bytes_of(text));
    skip_separators(in);
    return true;
}

static bool take_bracket(reader *in, char bracket)
{
    bool taken = take(in, bracket);
    skip_separators(in);
    return taken;
}

static bool close_bracket(reader *in, hf_err *err)
{
    return take_bracket(in, ')') || fail_expecting(in, "\")\"", err);
}

static bool read_filter(reader *in, hf_err *err)
{
    hf_mqsc_command *command = in->command;
    if (command->where.keyword)
        return hf_mqsc_fail(in->place, err, "WHERE is given twice");
    command->where.place = in->place;
    return read_word(in, "an attribute", &command->where.keyword, err) &&
           read_word(in, "an operator", &command->comparison, err) &&
           read_value(in, &command->where.value, err);
}

/* Reads what follows a keyword. Empty brackets, which DISPLAY shows for blank text, are that. */
static bool read_optional_value(reader *in, const char **value, hf_err *err)
{
    if (!take_bracket(in, '('))
        return true;
    *value = "";
    return take_bracket(in, ')') || (read_value(in, value, err) && close_bracket(in, err));
}

static bool read_parameter(reader *in, hf_err *err)
{
    hf_mqsc_parameter parameter = {.place = in->place};
    if (!read_word(in, "a keyword", &parameter.keyword, err))
        return false;
    if (g_str_equal(parameter.keyword, "WHERE"))
        return (take_bracket(in, '(') || fail_expecting(in, "\"(\"", err)) &&
               read_filter(in, err) && close_bracket(in, err);
    return read_optional_value(in, &parameter.value, err) &&
           add_parameter(in->command, parameter, err);
}

static bool read_command(reader *in, hf_err *err)
{
    hf_mqsc_command *command = in->command;
    skip_idle_lines(in);
    skip_continuations(in);
    skip_separators(in);
    command->verb.place = in->place;
    if (!read_word(in, "a command, such as DISPLAY", &command->verb.keyword, err))
        return false;
    command->object.place = in->place;
    if (!read_word(in, "a type of object, such as QLOCAL", &command->object.keyword, err) ||
        !read_optional_value(in, &command->object.value, err))
        return false;
    while (!at_end(in))
        if (!read_parameter(in, err))
            return false;
    step(in, strspn(in->at, BLANKS ";"));
    skip_idle_lines(in);
    return !*in->at || hf_mqsc_fail(in->place, err,
                                    "a request has one command; to continue it on another line, "
                                    "end the line before with +");
}

static bool check_text(hf_bytes text, const char *what, hf_err *err)
{
    if (text.size > HF_MQSC_MAX_BYTES)
        return hf_fail(err, HF_E_INVALID, "%.100s may have at most %d bytes, and has %zu", what,
                       HF_MQSC_MAX_BYTES, text.size);
    return text.size == 0 || g_utf8_validate_len(text.data, text.size, NULL) ||
           hf_fail(err, HF_E_INVALID, "%.100s must be UTF-8 with no NUL", what);
}

hf_mqsc_command *hf_mqsc_parse(hf_bytes text, hf_err *err)
{
    if (!check_text(text, "a command", err))
        return NULL;
    text = hf_without_byte_order_mark(text);
    g_autoptr(hf_mqsc_command) command = command_new();
    reader in = {command, text.size > 0 ? keep(command, text) : "", {1, 1}};
    return read_command(&in, err) ? g_steal_pointer(&command) : NULL;
}

/* The JSON form. */

static bool read_json_text(json_object *value, const char *what, hf_bytes *text, hf_err *err)
{
    if (json_object_is_type(value, json_type_boolean))
        *text = hf_text(json_object_get_boolean(value) ? "YES" : "NO");
    else if (json_object_is_type(value, json_type_int))
        *text = hf_json_text(value);
    else if (json_object_is_type(value, json_type_string))
        *text = hf_json_bytes(value);
    else
        return hf_fail(err, HF_E_INVALID, "'%.100s' must be a string or a whole number", what);
    return check_text(*text, what, err);
}

static bool read_json_keyword(hf_mqsc_command *command, json_object *value, const char *what,
                              const char **keyword, hf_err *err)
{
    hf_bytes text;
    if (!read_json_text(value, what, &text, err))
        return false;
    *keyword = keep_folded(command, hf_trim(text));
    return true;
}

static bool read_json_parameter(hf_mqsc_command *command, json_object_iter member, hf_err *err)
{
    hf_bytes text;
    if (!read_json_text(member.val, member.key, &text, err))
        return false;
    hf_mqsc_parameter parameter = {.keyword = keep_folded(command, hf_text(member.key)),
                                   .value = keep(command, text)};
    if (!g_str_equal(parameter.keyword, "WHERE"))
        return add_parameter(command, parameter, err);
    reader in = {command, parameter.value, {1, 1}};
    skip_separators(&in);
    bool ok = read_filter(&in, err) && (!*in.at || fail_expecting(&in, "no more", err));
    command->where.place = (hf_mqsc_place){0};
    return ok || hf_wrap(err, "in '%s'", member.key);
}

static bool read_json_parameters(hf_mqsc_command *command, json_object *request, hf_err *err)
{
    json_object *given = NULL, *wanted = NULL;
    if (!hf_json_get_object(request, "parameters", &given, err) ||
        !hf_json_get_array(request, "responseParameters", &wanted, err))
        return false;
    if (given) {
        json_object_iter member;
        json_object_object_foreachC (given, member) {
            if (!read_json_parameter(command, member, err))
                return false;
        }
    }
    size_t count = wanted ? json_object_array_length(wanted) : 0;
    if (count > HF_MQSC_MAX_PARAMETERS)
        return hf_fail(err, HF_E_INVALID, "'responseParameters' may have at most %d entries",
                       HF_MQSC_MAX_PARAMETERS);
    for (size_t i = 0; i < count; i++) {
        hf_mqsc_parameter parameter = {0};
        if (!read_json_keyword(command, json_object_array_get_idx(wanted, i), "responseParameters",
                               &parameter.keyword, err) ||
            !add_parameter(command, parameter, err))
            return false;
    }
    return true;
}

hf_mqsc_command *hf_mqsc_from_json(json_object *request, hf_err *err)
{
    hf_bytes name = {0};
    if (!hf_json_get_string(request, "name", &name, err) || !check_text(name, "name", err))
        return NULL;
    hf_mqsc_command *command = command_new();
    command->object.value = name.data ? keep(command, name) : NULL;
    if (read_json_keyword(command, json_object_object_get(request, "command"), "command",
                          &command->verb.keyword, err) &&
        read_json_keyword(command, json_object_object_get(request, "qualifier"), "qualifier",
                          &command->object.keyword, err) &&
        read_json_parameters(command, request, err))
        return command;
    hf_mqsc_free(command);
    return NULL;
}
