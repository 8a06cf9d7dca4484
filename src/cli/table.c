#include "cli/table.h"

#include "cli/output.h"

enum { INDENT = 2, VALUE_COLUMN = 22 };

static char *show(json_object *value)
{
    return hf_printable(hf_text(value ? json_object_get_string(value) : "none"));
}

bool hf_print_table(json_object *rows, const hf_column *columns, size_t count, hf_err *err)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t column = 0; column < count; column++)
        g_ptr_array_add(cells, g_strdup(columns[column].heading));
    for (size_t row = 0; row < json_object_array_length(rows); row++)
        for (size_t column = 0; column < count; column++)
            g_ptr_array_add(cells, show(json_object_object_get(json_object_array_get_idx(rows, row),
                                                               columns[column].member)));

    HF_ASSERT(count > 0);
    int *widths = g_new0(int, count);
    for (size_t i = 0; i < cells->len; i++)
        widths[i % count] = MAX(widths[i % count], (int)strlen(cells->pdata[i]));

    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < cells->len; i++) {
        size_t column = i % count;
        g_string_append_printf(text, "%*s%s", column == 0 ? -widths[column] : widths[column],
                               (const char *)cells->pdata[i], column == count - 1 ? "\n" : "  ");
    }
    g_free(widths);
    return hf_write(hf_bytes_of(text), err);
}

/* NOLINTNEXTLINE(misc-no-recursion): parsed JSON is at most HF_JSON_MAX_DEPTH deep. */
static void append_members(GString *text, json_object *object, int indent)
{
    json_object_iter member;
    json_object_object_foreachC (object, member) {
        g_autofree char *name = hf_printable(hf_text(member.key));
        if (json_object_is_type(member.val, json_type_object)) {
            g_string_append_printf(text, "%*s%s\n", indent, "", name);
            append_members(text, member.val, indent + INDENT);
        } else {
            g_autofree char *value = show(member.val);
            g_string_append_printf(text, "%*s%-*s %s\n", indent, "", VALUE_COLUMN - indent, name,
                                   value);
        }
    }
}

bool hf_print_members(json_object *object, hf_err *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_members(text, object, 0);
    return hf_write(hf_bytes_of(text), err);
}
