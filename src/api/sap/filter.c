/* The two languages have the same precedence and the same string literals, so a filter is
 * translated as it is read. In the selector, a column goes by "c" and its number. */
#include "api/sap/filter.h"

#include "base/text.h"

typedef struct {
    const char *option;
    hf_bytes text;
    const hf_sap_property *properties;
    hf_err *err;
    hf_bytes token; /* Empty at the end. */
    GString *selector;
    int comparisons;
} parser;

typedef struct {
    size_t index;
    hf_edm_type type;
} column;

/* Tokens. */

static bool is_word_byte(char byte)
{
    return !g_ascii_isspace(byte) && !strchr("(),'", byte);
}

/* A token is a bracket, a comma, a word, or a quoted text with any word that leads it. */
static void advance(parser *self)
{
    const char *end = self->text.data + self->text.size;
    const char *start = self->token.data + self->token.size;
    while (start < end && g_ascii_isspace(*start))
        start++;
    const char *at = start;
    for (bool quoted = false; at < end && (quoted || *at == '\'' || is_word_byte(*at)); at++) {
        quoted ^= *at == '\'';
        if (!quoted && *at == '\'' && (at + 1 == end || at[1] != '\'')) {
            at++;
            break;
        }
    }
    self->token = (hf_bytes){start, at == start && at < end ? 1 : (size_t)(at - start)};
}

static bool take(parser *self, const char *word)
{
    bool found = hf_equal_ignoring_case(self->token, hf_text(word));
    if (found)
        advance(self);
    return found;
}

static bool fail_here(const parser *self, const char *problem)
{
    long position = g_utf8_strlen(self->text.data, self->token.data - self->text.data) + 1;
    hf_bytes shown = self->token.size > 0 ? self->token : HF_LITERAL("the end");
    return hf_fail(self->err, HF_E_BAD_SELECTOR, "invalid %s at position %ld (%.*s): %s",
                   self->option, position, HF_SHOW(shown), problem);
}

static bool begin(parser *self)
{
    if (self->text.size > HF_SAP_MAX_FILTER_BYTES)
        return hf_fail(self->err, HF_E_BAD_SELECTOR, "%s may have at most %d bytes", self->option,
                       HF_SAP_MAX_FILTER_BYTES);
    if (!g_utf8_validate_len(self->text.data, self->text.size, NULL))
        return hf_fail(self->err, HF_E_BAD_SELECTOR, "%s must be UTF-8", self->option);
    self->token = (hf_bytes){self->text.data, 0};
    advance(self);
    return true;
}

static bool names_member(hf_bytes path, const char *property, const char *member)
{
    g_autofree char *whole = g_strconcat(property, "/", member, NULL);
    return hf_equal_ignoring_case(path, hf_text(whole));
}

static bool read_column(parser *self, column *found)
{
    size_t index = 0;
    for (const hf_sap_property *property = self->properties; property->name; property++) {
        if (!property->members) {
            *found = (column){index++, property->type};
            if (take(self, property->name))
                return true;
        }
        for (const hf_sap_property *member = property->members; member && member->name; member++) {
            *found = (column){index++, member->type};
            if (names_member(self->token, property->name, member->name)) {
                advance(self);
                return true;
            }
        }
    }
    return fail_here(self, "expected a property that $metadata lists; functions are not supported");
}

/* Literals. */

/* What stands between the quotes of prefix'...'; absent if token has another form. */
static hf_bytes unquote(hf_bytes token, hf_bytes prefix)
{
    size_t quotes = 0;
    for (size_t i = 0; i < token.size; i++)
        quotes += token.data[i] == '\'';
    if (token.size < prefix.size + 2 || quotes % 2 != 0 || token.data[prefix.size] != '\'' ||
        !hf_begins_ignoring_case(token, prefix))
        return (hf_bytes){0};
    return (hf_bytes){token.data + prefix.size + 1, token.size - prefix.size - 2};
}

static bool translate_string(parser *self)
{
    bool is_null = hf_equal_ignoring_case(self->token, HF_LITERAL("null"));
    if (!is_null && !unquote(self->token, HF_LITERAL("")).data)
        return fail_here(self, "expected null, or a string between two single quotes");
    hf_append(self->selector, is_null ? HF_LITERAL("''") : self->token);
    advance(self);
    return true;
}

static bool translate_time(parser *self)
{
    hf_bytes given = unquote(self->token, HF_LITERAL("datetime"));
    if (!given.data)
        given = unquote(self->token, HF_LITERAL("datetimeoffset"));
    bool lacks_seconds = given.size == strlen("2014-09-01T00:00");
    g_autofree char *text = g_strdup_printf("%.*s%s", HF_SHOW(given), lacks_seconds ? ":00" : "");
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
    if (!time)
        return fail_here(self, "expected a time such as datetime'2014-09-01T00:00:00'");
    double epoch_ms =
        (double)g_date_time_to_unix(time) * 1e3 + g_date_time_get_microsecond(time) / 1e3;
    char number[HF_NUMBER_TEXT_SIZE];
    g_string_append(self->selector, g_ascii_formatd(number, sizeof number, "%.3f", epoch_ms));
    advance(self);
    return true;
}

/* Conditions. */

static bool translate_comparison(parser *self)
{
    static const struct {
        const char *word, *symbol;
        bool orders;
    } operators[] = {{"eq", "=", false}, {"ne", "<>", false}, {"gt", ">", true},
                     {"ge", ">=", true}, {"lt", "<", true},   {"le", "<=", true}};
    if (++self->comparisons > HF_SAP_MAX_COMPARISONS)
        return fail_here(self, "a filter may have at most 256 comparisons");
    column left;
    if (!read_column(self, &left))
        return false;
    bool is_time = left.type == HF_EDM_DATETIME;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        if ((is_time || !operators[i].orders) && take(self, operators[i].word)) {
            g_string_append_printf(self->selector, "c%zu %s ", left.index, operators[i].symbol);
            return is_time ? translate_time(self) : translate_string(self);
        }
    }
    return fail_here(self, is_time ? "expected eq, ne, gt, ge, lt or le" : "expected eq or ne");
}

/* Takes word, and writes its translation. */
static bool pass(parser *self, const char *word, const char *translation)
{
    bool found = take(self, word);
    if (found)
        g_string_append(self->selector, translation);
    return found;
}

static bool translate(parser *self)
{
    int depth = 0;
    do {
        /* Two nots cancel out, so only brackets nest, each with at most one. */
        for (bool opened = true; opened; depth += opened) {
            bool negated = false;
            while (take(self, "not"))
                negated = !negated;
            g_string_append(self->selector, negated ? "NOT " : "");
            if (depth == HF_SAP_MAX_FILTER_DEPTH && hf_bytes_equal(self->token, HF_LITERAL("(")))
                return fail_here(self, "brackets may nest at most 30 deep");
            opened = pass(self, "(", "(");
        }
        if (!translate_comparison(self))
            return false;
        while (depth > 0 && pass(self, ")", ")"))
            depth--;
    } while (pass(self, "and", " AND ") || pass(self, "or", " OR "));
    if (depth > 0)
        return fail_here(self, "expected and, or, or a closing bracket");
    return self->token.size == 0 || fail_here(self, "expected and, or, or the end");
}

hf_selector *hf_sap_filter_compile(hf_bytes text, const hf_sap_property *properties, hf_err *err)
{
    g_autoptr(GString) selector = g_string_new(NULL);
    parser self = {"$filter", text, properties, err, .selector = selector};
    return begin(&self) && translate(&self) ? hf_selector_parse(hf_bytes_of(selector), err) : NULL;
}

static size_t column_called(hf_bytes name)
{
    size_t index = 0;
    for (size_t i = 1; i < name.size; i++)
        index = index * 10 + (size_t)(name.data[i] - '0');
    return index;
}

static hf_value look_up(const void *row, hf_bytes name)
{
    hf_value value = ((const hf_value *)row)[column_called(name)];
    return value.type == HF_NULL ? (hf_value){.type = HF_STRING, .string = HF_LITERAL("")} : value;
}

bool hf_sap_filter_matches(const hf_selector *filter, const hf_value *row)
{
    return hf_selector_matches(filter, look_up, row);
}

hf_bytes hf_sap_filter_required(const hf_selector *filter, size_t column_index)
{
    size_t count = 0;
    const hf_requirement *required = filter ? hf_selector_requirements(filter, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (column_called(required[i].name) == column_index && required[i].value.type == HF_STRING)
            return required[i].value.string;
    }
    return (hf_bytes){0};
}

/* Order. */

bool hf_sap_sorting_parse(hf_bytes text, const hf_sap_property *properties, hf_sap_sorting *order,
                          hf_err *err)
{
    parser self = {"$orderby", text, properties, .err = err};
    if (!begin(&self))
        return false;
    order->count = 0;
    do {
        column by;
        if (order->count == HF_SAP_MAX_ORDER_TERMS)
            return fail_here(&self, "an order may name at most 4 properties");
        if (!read_column(&self, &by))
            return false;
        bool descending = !take(&self, "asc") && take(&self, "desc");
        order->terms[order->count++] = (struct hf_sap_sorting_term){by.index, descending};
    } while (take(&self, ","));
    return self.token.size == 0 || fail_here(&self, "expected asc, desc, a comma or the end");
}

static void append_sortable(GString *key, hf_value value, bool descending)
{
    size_t start = key->len;
    if (hf_is_integer(value)) {
        uint64_t biased = GUINT64_TO_BE((uint64_t)value.integer ^ (UINT64_C(1) << 63));
        hf_append(key, (hf_bytes){(const char *)&biased, sizeof biased});
    } else {
        hf_append(key, value.type == HF_STRING ? value.string : (hf_bytes){0});
        g_string_append_c(key, '\0');
    }
    for (size_t i = start; descending && i < key->len; i++)
        key->str[i] = (char)~key->str[i];
}

void hf_sap_sorting_key(const hf_sap_sorting *order, const hf_value *row, GString *key)
{
    g_string_truncate(key, 0);
    for (size_t i = 0; i < order->count; i++)
        append_sortable(key, row[order->terms[i].column], order->terms[i].descending);
    append_sortable(key, row[0], order->terms[order->count - 1].descending);
}

int64_t hf_sap_descending_key_time(const GString *key)
{
    uint64_t inverted = 0;
    memcpy(&inverted, key->str, sizeof inverted);
    return (int64_t)(GUINT64_FROM_BE(~inverted) ^ (UINT64_C(1) << 63));
}
