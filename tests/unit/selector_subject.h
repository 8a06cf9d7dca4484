/* A message for the tests of selectors, and ways to ask about it. */
#pragma once

#include "core/selector.h"
#include "core/selector_like.h"

#include <math.h>

#define TEXT(text) .type = HF_STRING, .string = {text, sizeof(text) - 1}

typedef struct {
    const char *name;
    hf_value value;
} property;

/* `u` is absent, so t, f and u are the three truth values. */
static const property message[] = {
    {"t", {HF_BOOLEAN, .boolean = true}},
    {"f", {HF_BOOLEAN, .boolean = false}},
    {"byte", {HF_BYTE, .integer = -128}},
    {"short", {HF_SHORT, .integer = 32767}},
    {"age", {HF_INT, .integer = 17}},
    {"zero", {HF_INT, .integer = 0}},
    {"weight", {HF_INT, .integer = 2600}},
    {"intMax", {HF_INT, .integer = INT32_MAX}},
    {"intMin", {HF_INT, .integer = INT32_MIN}},
    {"longMax", {HF_LONG, .integer = INT64_MAX}},
    {"longMin", {HF_LONG, .integer = INT64_MIN}},
    {"odd", {HF_LONG, .integer = 16777217}}, /* The first that a float cannot hold. */
    {"float", {HF_FLOAT, .real = 0.1F}},
    {"bigFloat", {HF_FLOAT, .real = 16777216}},
    {"double", {HF_DOUBLE, .real = 0.1}},
    {"nan", {HF_DOUBLE, .real = NAN}},
    {"JMSType", {TEXT("car")}},
    {"color", {TEXT("blue")}},
    {"Country", {TEXT("UK")}},
    {"NumberOfOrders", {TEXT("2")}},
    {"quote", {TEXT("literal's")}},
    {"empty", {.type = HF_STRING}},
    {"größe", {TEXT("日本語")}},
    {"$_€1", {HF_INT, .integer = 1}},
    {"order.id", {TEXT("A-1")}},
    {"and", {HF_INT, .integer = 2}},
    {"a\"b", {HF_INT, .integer = 3}},
    {0},
};

static inline hf_value look_up(const void *subject, hf_bytes name)
{
    for (const property *each = subject; each->name; each++)
        if (hf_bytes_equal(hf_text(each->name), name))
            return each->value;
    return (hf_value){.type = HF_NULL};
}

static inline hf_selector *parse(const char *text)
{
    hf_err err;
    hf_selector *selector = hf_selector_parse(hf_text(text), &err);
    if (!selector)
        g_error("%.500s: %s", text, err.message);
    return selector;
}

static inline bool matches(const char *text, const property *subject)
{
    g_autoptr(hf_selector) selector = parse(text);
    return hf_selector_matches(selector, look_up, subject);
}

/* 'T', 'F' or 'U'. Only its negation tells false from unknown. */
static inline void assert_truth(const char *text, char expected)
{
    g_autofree char *negation = g_strdup_printf("NOT (%s)", text);
    char found = "UTF?"[matches(text, message) + 2 * matches(negation, message)];
    if (found != expected)
        g_error("%.500s is %c, not %c", text, found, expected);
}

static inline bool like(hf_bytes value, const char *pattern)
{
    g_autofree char *text = g_strconcat("v LIKE ", pattern, NULL);
    return matches(text, (property[]){{"v", {HF_STRING, .string = value}}, {0}});
}
