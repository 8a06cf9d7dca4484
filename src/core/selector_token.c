#include "core/selector_token.h"

#include "base/text.h"
#include "core/selector.h"

#include <stdarg.h>

static const struct {
    const char *text;
    hf_token_kind kind;
} keywords[] = {
    {"AND", HF_TOKEN_AND},         {"OR", HF_TOKEN_OR},         {"NOT", HF_TOKEN_NOT},
    {"TRUE", HF_TOKEN_TRUE},       {"FALSE", HF_TOKEN_FALSE},   {"NULL", HF_TOKEN_NULL},
    {"IS", HF_TOKEN_IS},           {"IN", HF_TOKEN_IN},         {"LIKE", HF_TOKEN_LIKE},
    {"BETWEEN", HF_TOKEN_BETWEEN}, {"ESCAPE", HF_TOKEN_ESCAPE},
};

#define STRAIGHT_QUOTES "write a string between straight single quotes (')"

/* The first row that fits is taken. One with advice is a mistake. */
static const struct {
    const char *text;
    hf_token_kind kind;
    unsigned accepts;
    const char *advice;
} symbols[] = {
    {"==", .advice = "write ="},
    {"=>", .advice = "write >="},
    {"=<", .advice = "write <="},
    {"=", .kind = HF_TOKEN_COMPARISON, .accepts = HF_EQUAL | HF_SAME},
    {"<>", .kind = HF_TOKEN_COMPARISON, .accepts = HF_LESS | HF_GREATER | HF_DIFFERENT},
    {"!=", .kind = HF_TOKEN_COMPARISON, .accepts = HF_LESS | HF_GREATER | HF_DIFFERENT},
    {"<=", .kind = HF_TOKEN_COMPARISON, .accepts = HF_LESS | HF_EQUAL},
    {">=", .kind = HF_TOKEN_COMPARISON, .accepts = HF_GREATER | HF_EQUAL},
    {"<", .kind = HF_TOKEN_COMPARISON, .accepts = HF_LESS},
    {">", .kind = HF_TOKEN_COMPARISON, .accepts = HF_GREATER},
    {"+", .kind = HF_TOKEN_PLUS_MINUS},
    {"-", .kind = HF_TOKEN_PLUS_MINUS},
    {"*", .kind = HF_TOKEN_TIMES_DIVIDE},
    {"/", .kind = HF_TOKEN_TIMES_DIVIDE},
    {"(", .kind = HF_TOKEN_OPEN},
    {")", .kind = HF_TOKEN_CLOSE},
    {",", .kind = HF_TOKEN_COMMA},
    {"&&", .advice = "write AND"},
    {"||", .advice = "write OR"},
    {"!", .advice = "write NOT"},
    {".", .advice = "write a name that has a dot between double quotes"},
    {"`", .advice = STRAIGHT_QUOTES},
    {"‘", .advice = STRAIGHT_QUOTES},
    {"’", .advice = STRAIGHT_QUOTES},
    {"‚", .advice = STRAIGHT_QUOTES},
    {"“", .advice = STRAIGHT_QUOTES},
    {"”", .advice = STRAIGHT_QUOTES},
    {"„", .advice = STRAIGHT_QUOTES},
    {"–", .advice = "write a plain minus (-)"},
    {"−", .advice = "write a plain minus (-)"},
};

enum { ZERO_WIDTH_SPACE = 0x200B, BYTE_ORDER_MARK = 0xFEFF };

static bool is_blank(gunichar character)
{
    return g_unichar_isspace(character) || character == ZERO_WIDTH_SPACE ||
           character == BYTE_ORDER_MARK;
}

/* Java's isJavaIdentifierStart and isJavaIdentifierPart, less control characters and blanks. */
static bool is_name_character(gunichar character, bool first)
{
    switch (g_unichar_type(character)) {
    case G_UNICODE_LETTER_NUMBER:
    case G_UNICODE_CURRENCY_SYMBOL:
    case G_UNICODE_CONNECT_PUNCTUATION:
        return true;
    case G_UNICODE_DECIMAL_NUMBER:
    case G_UNICODE_SPACING_MARK:
    case G_UNICODE_NON_SPACING_MARK:
    case G_UNICODE_FORMAT:
        return !first && !is_blank(character);
    default:
        return g_unichar_isalpha(character);
    }
}

/* The name or keyword that starts text; empty if there is none. */
static hf_bytes first_word(hf_bytes text)
{
    const char *end = text.data;
    while (end < text.data + text.size && is_name_character(g_utf8_get_char(end), end == text.data))
        end = g_utf8_next_char(end);
    return (hf_bytes){text.data, (size_t)(end - text.data)};
}

static hf_token_kind kind_of_word(hf_bytes word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (hf_equal_ignoring_case(word, hf_text(keywords[i].text)))
            return keywords[i].kind;
    return HF_TOKEN_NAME;
}

bool hf_is_plain_name(hf_bytes name)
{
    return name.size > 0 && hf_is_utf8(name) && first_word(name).size == name.size &&
           kind_of_word(name) == HF_TOKEN_NAME;
}

void hf_lexer_fail(hf_lexer *lexer, const char *at, const char *format, ...)
{
    if (lexer->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *mistake = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hf_err_set(lexer->err, HF_E_BAD_SELECTOR, "invalid selector at position %ld: %s",
               g_utf8_strlen(lexer->text.data, at - lexer->text.data) + 1, mistake);
    lexer->failed = true;
    lexer->token = (hf_token){.kind = HF_TOKEN_END, .source = {at, 0}};
}

/* Inside quotes, a doubled quote stands for one. */
static hf_token read_quoted(hf_lexer *lexer, const char *start)
{
    char quote = *start;
    GString *contents = lexer->contents;
    size_t offset = contents->len;
    const char *at = start + 1;
    for (; *at != quote || at[1] == quote; at += *at == quote ? 2 : 1) {
        if (*at == '\0') {
            hf_lexer_fail(lexer, start, "this quote (%c) is never closed", quote);
            break;
        }
        g_string_append_c(contents, *at);
    }
    return (hf_token){.kind = quote == '"' ? HF_TOKEN_NAME : HF_TOKEN_STRING,
                      .source = {start, (size_t)(at + 1 - start)},
                      .content = hf_after(hf_bytes_of(contents), offset)};
}

/* Taken as a name, the mistyped string in `color = "red"` would match nothing, and in silence. */
static hf_token read_quoted_name(hf_lexer *lexer, const char *start)
{
    hf_token token = read_quoted(lexer, start);
    if (token.content.size == 0 || hf_is_plain_name(token.content))
        hf_lexer_fail(lexer, start,
                      "strings take single quotes: write '%.*s'; double quotes are only for names "
                      "that cannot be written without them",
                      HF_SHOW(token.content));
    return token;
}

static hf_token read_number(const char *start)
{
    hf_token token = {.kind = HF_TOKEN_NUMBER};
    token.source = (hf_bytes){start, (size_t)(hf_numeral_scan(start, &token.numeral) - start)};
    return token;
}

static hf_token read_symbol(hf_lexer *lexer, hf_bytes rest)
{
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        hf_bytes symbol = hf_text(symbols[i].text);
        if (!hf_has_prefix(rest, symbol))
            continue;
        if (symbols[i].advice)
            hf_lexer_fail(lexer, rest.data, "unexpected %s; %s", symbol.data, symbols[i].advice);
        return (hf_token){.kind = symbols[i].kind,
                          .source = {rest.data, symbol.size},
                          .accepts = symbols[i].accepts};
    }
    gunichar character = g_utf8_get_char(rest.data);
    char shown[8] = "";
    if (g_unichar_isgraph(character))
        shown[g_unichar_to_utf8(character, shown)] = ' ';
    hf_lexer_fail(lexer, rest.data, "unexpected character %s(U+%04X)", shown, character);
    return lexer->token;
}

static hf_token read_token(hf_lexer *lexer, hf_bytes rest)
{
    const char *start = rest.data;
    if (rest.size == 0)
        return (hf_token){.kind = HF_TOKEN_END, .source = rest};
    if (*start == '\'')
        return read_quoted(lexer, start);
    if (*start == '"')
        return read_quoted_name(lexer, start);
    if (g_ascii_isdigit(*start) || (*start == '.' && g_ascii_isdigit(start[1])))
        return read_number(start);
    hf_bytes word = first_word(rest);
    if (word.size > 0)
        return (hf_token){.kind = kind_of_word(word), .source = word, .content = word};
    return read_symbol(lexer, rest);
}

void hf_lexer_advance(hf_lexer *lexer)
{
    if (lexer->failed)
        return;
    const char *at = lexer->token.source.data + lexer->token.source.size;
    while (is_blank(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    hf_token token = read_token(lexer, hf_after(lexer->text, (size_t)(at - lexer->text.data)));
    if (!lexer->failed)
        lexer->token = token;
}

void hf_lexer_start(hf_lexer *lexer, hf_bytes text, GString *contents, hf_err *err)
{
    *lexer =
        (hf_lexer){.text = text, .contents = contents, .err = err, .token.source = {text.data, 0}};
    const char *stop = NULL;
    bool valid = g_utf8_validate_len(text.data, MIN(text.size, HF_SELECTOR_MAX_BYTES), &stop);
    if (text.size > HF_SELECTOR_MAX_BYTES)
        hf_lexer_fail(lexer, stop, "a selector may have at most %d bytes", HF_SELECTOR_MAX_BYTES);
    else if (!valid && *stop == '\0')
        hf_lexer_fail(lexer, stop, "a selector cannot hold a NUL character");
    else if (!valid)
        hf_lexer_fail(lexer, stop, "the text is not UTF-8");
    hf_lexer_advance(lexer);
}
