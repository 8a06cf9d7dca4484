/* selector_token.h: a selector's text as a stream of tokens.
 * The first failure sticks: every later token is the end, so a parser unwinds with no checks. */
#pragma once

#include "base/error.h"
#include "core/selector_number.h"

typedef enum {
    HF_TOKEN_END,
    HF_TOKEN_NAME,
    HF_TOKEN_STRING,
    HF_TOKEN_NUMBER,
    HF_TOKEN_COMPARISON,
    HF_TOKEN_PLUS_MINUS,
    HF_TOKEN_TIMES_DIVIDE,
    HF_TOKEN_OPEN,
    HF_TOKEN_CLOSE,
    HF_TOKEN_COMMA,
    HF_TOKEN_TRUE,
    HF_TOKEN_FALSE,
    HF_TOKEN_NULL,
    HF_TOKEN_NOT,
    HF_TOKEN_AND,
    HF_TOKEN_OR,
    HF_TOKEN_BETWEEN,
    HF_TOKEN_IN,
    HF_TOKEN_LIKE,
    HF_TOKEN_ESCAPE,
    HF_TOKEN_IS,
} hf_token_kind;

typedef struct {
    hf_token_kind kind;
    hf_bytes source;    /* As typed. */
    hf_bytes content;   /* Of a name or a string: without its quotes. */
    hf_numeral numeral; /* Of a number. */
    unsigned accepts;   /* Of a comparison: hf_relation bits. */
} hf_token;

typedef struct {
    hf_bytes text;
    GString *contents;
    hf_err *err;
    bool failed;
    hf_token token; /* The current one. */
} hf_lexer;

/* Checks text's size and encoding, and reads the first token. text is followed by a NUL.
 * Tokens point into text and into contents, an empty buffer with room for text.size bytes. */
void hf_lexer_start(hf_lexer *lexer, hf_bytes text, GString *contents, hf_err *err);
void hf_lexer_advance(hf_lexer *lexer);
/* Reports a mistake at a place in the text, unless one has been reported. */
void hf_lexer_fail(hf_lexer *lexer, const char *at, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether name can be written without double quotes. */
bool hf_is_plain_name(hf_bytes name);
