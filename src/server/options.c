#include "server/options.h"

#include "base/spelling.h"

/* Where GLib leaves what it found for one option. */
typedef struct {
    char *help;
    gboolean switched_on;
    char **values;
} slot;

struct hf_options {
    GOptionContext *context;
    GHashTable *slots; /* By name. */
    GArray *declared;
};

static void free_slot(void *data)
{
    slot *found = data;
    g_free(found->help);
    g_strfreev(found->values);
    g_free(found);
}

hf_options *hf_options_new(const char *operands, const char *summary, const char *epilogue)
{
    hf_options *options = g_new0(hf_options, 1);
    options->slots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_slot);
    options->declared = g_array_new(false, false, sizeof(hf_option));
    options->context = g_option_context_new(operands);
    g_option_context_set_summary(options->context, summary);
    g_option_context_set_description(options->context, epilogue);
    g_option_context_set_help_enabled(options->context, false); /* GLib's would exit. */
    hf_options_declare(options, &(hf_option){G_OPTION_REMAINING, "", NULL});
    hf_options_declare(options, &(hf_option){"help", NULL, "Show this help"});
    return options;
}

void hf_options_free(hf_options *options)
{
    g_option_context_free(options->context);
    g_hash_table_unref(options->slots);
    g_array_unref(options->declared);
    g_free(options);
}

void hf_options_declare(hf_options *options, const hf_option *option)
{
    slot *found = g_new0(slot, 1);
    found->help = g_strdup(option->help);
    g_hash_table_insert(options->slots, (char *)option->name, found);
    if (*option->name)
        g_array_append_vals(options->declared,
                            &(hf_option){option->name, option->argument, found->help}, 1);

    /* "File names" are the strings that GLib does not convert from the locale's charset. */
    GOptionEntry entries[2] = {{
        .long_name = option->name,
        .short_name = g_str_equal(option->name, "help") ? 'h' : '\0',
        .arg = option->argument ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
        .arg_data = option->argument ? (void *)&found->values : (void *)&found->switched_on,
        .description = found->help,
        .arg_description = option->argument && *option->argument ? option->argument : NULL,
    }};
    g_option_context_add_main_entries(options->context, entries, NULL);
}

void hf_options_declare_all(hf_options *options, const hf_option *table)
{
    for (; table->name; table++)
        hf_options_declare(options, table);
}

const GArray *hf_options_declared(const hf_options *options)
{
    return options->declared;
}

const hf_option *hf_options_find(const hf_options *options, const char *name)
{
    for (guint i = 0; i < options->declared->len; i++)
        if (g_str_equal(g_array_index(options->declared, hf_option, i).name, name))
            return &g_array_index(options->declared, hf_option, i);
    return NULL;
}

char *hf_options_help(hf_options *options)
{
    return g_option_context_get_help(options->context, true, NULL);
}

/* GLib names the option that it does not know only at the end of its message. */
static bool suggest_option(const hf_options *options, char **arguments, hf_err *err)
{
    g_autoptr(GPtrArray) flags = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < options->declared->len; i++)
        g_ptr_array_add(
            flags, g_strconcat("--", g_array_index(options->declared, hf_option, i).name, NULL));
    for (; *arguments; arguments++) {
        g_autofree char *typed = g_strndup(*arguments, strcspn(*arguments, "="));
        if (*typed == '-' && g_str_has_suffix(err->message, *arguments))
            return hf_suggest(typed, flags, err);
    }
    return false;
}

bool hf_options_parse(hf_options *options, char **arguments, hf_err *err)
{
    g_auto(GStrv) copy = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse_strv(options->context, &copy, &error))
        return true;
    hf_err_set(err, HF_E_INVALID, "%s", error->message);
    return error->code == G_OPTION_ERROR_UNKNOWN_OPTION && suggest_option(options, arguments, err);
}

static const slot *find_slot(const hf_options *options, const char *name)
{
    const slot *found = g_hash_table_lookup(options->slots, name);
    HF_ASSERT(found);
    return found;
}

bool hf_options_has(const hf_options *options, const char *name)
{
    const slot *found = find_slot(options, name);
    return found->switched_on || found->values;
}

const char *hf_options_get(const hf_options *options, const char *name)
{
    char **values = find_slot(options, name)->values;
    return values ? values[g_strv_length(values) - 1] : NULL;
}

const char *hf_options_get_or_variable(const hf_options *options, const char *name)
{
    return hf_options_has(options, name) ? hf_options_get(options, name) : hf_variable(name);
}

const char *const *hf_options_all(const hf_options *options, const char *name)
{
    static const char *const none[] = {NULL};
    char **values = find_slot(options, name)->values;
    return values ? (const char *const *)values : none;
}

size_t hf_options_operand_count(const hf_options *options)
{
    return g_strv_length((char **)hf_options_all(options, G_OPTION_REMAINING));
}

const char *hf_options_operand(const hf_options *options, size_t index)
{
    if (index >= hf_options_operand_count(options))
        return NULL;
    return hf_options_all(options, G_OPTION_REMAINING)[index];
}

bool hf_options_check_no_password(const hf_options *options, const char *name, hf_err *err)
{
    /* In a URL's authority or query, or in the keyword form that libpq also takes. */
    static const char password[] = "://[^/@:]*:[^?]*@|(^|[?&\\s'])(ssl)?password\\s*=";
    g_autofree char *variable = hf_variable_name(name);
    for (const char *const *value = hf_options_all(options, name); *value; value++)
        if (g_regex_match_simple(password, *value, G_REGEX_RAW, 0))
            return hf_fail(err, HF_E_INVALID,
                           "--%s holds a password, which every user of this machine could read "
                           "in the process list; put the URL in %s",
                           name, variable);
    return true;
}

char *hf_variable_name(const char *option_name)
{
    g_autofree char *upper = g_strdelimit(g_ascii_strup(option_name, -1), "-", '_');
    return g_strconcat("HOLDFAST_", upper, NULL);
}

const char *hf_variable(const char *option_name)
{
    g_autofree char *name = hf_variable_name(option_name);
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}
