#include "cli/table.h"

#include "base/text.h"
#include "cli/output.h"
#include "cli/times.h"

enum { INDENT = 2, GAP = 2, VALUE_COLUMN = 22 };

json_object *hf_value_at(json_object *object, const char *pointer)
{
    json_object *value = NULL;
    return json_pointer_get(object, pointer, &value) == 0 ? value : NULL;
}

const char *hf_text_at(json_object *object, const char *pointer)
{
    return json_object_get_string(hf_value_at(object, pointer));
}

int64_t hf_number_at(json_object *object, const char *pointer)
{
    return json_object_get_int64(hf_value_at(object, pointer));
}

static bool is_time(const char *name, json_object *value)
{
    static const char *const names[] = {"at", "since", "downSince", "timestamp", NULL};
    return json_object_is_type(value, json_type_int) &&
           (g_str_has_suffix(name, "At") || g_strv_contains(names, name));
}

static char *show_text(hf_bytes text, size_t limit)
{
    if (limit == 0 || text.size <= limit)
        return hf_printable(text);
    g_autofree char *start = hf_printable(hf_shorten(text, limit));
    return g_strconcat(start, "...", NULL);
}

static char *show_list(json_object *array)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_object_array_length(array); i++) {
        hf_append(text, hf_text(i > 0 ? "," : ""));
        hf_append(text, hf_text(json_object_get_string(json_object_array_get_idx(array, i))));
    }
    return text->len > 0 ? hf_printable(hf_bytes_of(text)) : g_strdup("none");
}

static char *show(const char *name, json_object *value, size_t limit)
{
    if (is_time(name, value))
        return hf_format_time(json_object_get_int64(value));
    if (json_object_is_type(value, json_type_array))
        return show_list(value);
    if (json_object_is_type(value, json_type_string))
        return show_text(hf_json_bytes(value), limit);
    return show_text(value ? hf_json_text(value) : HF_LITERAL("none"), limit);
}

/* In a terminal's cells. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return width;
}

/* NULL if the row has nothing for this column. */
static char *show_cell(json_object *row, const hf_column *column, bool *is_number)
{
    if (column->describe) {
        g_autofree char *text = column->describe(row);
        return text ? show_text(hf_text(text), column->limit) : NULL;
    }
    const char *name = strrchr(column->pointer, '/') + 1;
    json_object *value = hf_value_at(row, column->pointer);
    *is_number |= json_object_is_type(value, json_type_int) && !is_time(name, value);
    return value ? show(name, value, column->limit) : NULL;
}

/* lines has the heading and then one for each row. */
static void append_column(GPtrArray *lines, json_object *rows, const hf_column *column)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells, g_strdup(column->heading));
    int width = width_of(column->heading);
    bool is_number = false;
    bool is_wanted = !column->is_optional;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        char *cell = show_cell(json_object_array_get_idx(rows, i), column, &is_number);
        is_wanted = is_wanted || cell;
        g_ptr_array_add(cells, cell ? cell : g_strdup("-"));
        width = MAX(width, width_of(cells->pdata[i + 1]));
    }
    for (size_t i = 0; is_wanted && i < cells->len; i++) {
        const char *cell = cells->pdata[i];
        int padding = width - width_of(cell);
        g_string_append_printf(lines->pdata[i], "%*s%s%*s", is_number ? padding : 0, "", cell,
                               GAP + (is_number ? 0 : padding), "");
    }
}

bool hf_print_table(json_object *rows, const hf_column *columns, hf_err *err)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (size_t i = 0; i <= json_object_array_length(rows); i++)
        g_ptr_array_add(lines, g_string_new(NULL));
    for (; columns->heading; columns++)
        append_column(lines, rows, columns);

    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < lines->len; i++) {
        g_autofree char *line = g_string_free(lines->pdata[i], false);
        g_string_append_printf(text, "%s\n", g_strchomp(line));
    }
    return hf_write(hf_bytes_of(text), err);
}

/* The names in a message's properties are its sender's, and say nothing about their values. */
/* NOLINTNEXTLINE(misc-no-recursion): parsed JSON is at most HF_JSON_MAX_DEPTH deep. */
static void append_members(GString *text, json_object *object, int indent, bool are_properties)
{
    json_object_iter member;
    json_object_object_foreachC (object, member) {
        g_autofree char *name = hf_printable(hf_text(member.key));
        if (json_object_is_type(member.val, json_type_object)) {
            g_string_append_printf(text, "%*s%s\n", indent, "", name);
            append_members(text, member.val, indent + INDENT, g_str_equal(name, "properties"));
        } else {
            g_autofree char *value = show(are_properties ? "" : name, member.val, 0);
            g_string_append_printf(text, "%*s%-*s %s\n", indent, "", VALUE_COLUMN - indent, name,
                                   value);
        }
    }
}

bool hf_print_members(json_object *object, hf_err *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_members(text, object, 0, false);
    return hf_write(hf_bytes_of(text), err);
}
