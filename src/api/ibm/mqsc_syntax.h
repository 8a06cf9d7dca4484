/* mqsc_syntax.h: an MQSC command, read from its text or its JSON form. Pure functions: they know no
 * verb or attribute, and touch nothing but their arguments. */
#pragma once

#include "base/json.h"

enum { HF_MQSC_MAX_BYTES = 32 * 1024, HF_MQSC_MAX_PARAMETERS = 200 };

/* Both count from 1, and the column in characters. Zeros in the JSON form. */
typedef struct {
    unsigned line, column;
} hf_mqsc_place;

/* All strings of a command are UTF-8, and keywords are in upper case. A switch such as NOREPLACE
 * has the keyword REPLACE and the value NO. */
typedef struct {
    const char *keyword;
    const char *value; /* Or NULL. */
    bool bare;         /* It was written with no value, as DISPLAY asks for an attribute. */
    hf_mqsc_place place;
} hf_mqsc_parameter;

typedef struct {
    hf_mqsc_parameter verb;
    hf_mqsc_parameter object; /* Such as QLOCAL, with the name as its value. */
    hf_mqsc_parameter parameters[HF_MQSC_MAX_PARAMETERS]; /* None is there twice. */
    size_t count;
    hf_mqsc_parameter where; /* The keyword and the value of a filter, or NULLs. */
    const char *comparison;  /* Its operator, such as GT. */
    GStringChunk *strings;
} hf_mqsc_command;

/* Both fail with HF_E_INVALID. The caller owns the result. */
hf_mqsc_command *hf_mqsc_parse(hf_bytes text, hf_err *err);
/* Reads the members command, qualifier, name, parameters and responseParameters. */
hf_mqsc_command *hf_mqsc_from_json(json_object *request, hf_err *err);

void hf_mqsc_free(hf_mqsc_command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_mqsc_command, hf_mqsc_free)

/* Whether keyword is one that is switched off by a NO in front. */
bool hf_mqsc_is_switch(const char *keyword);
/* The parameter with that keyword, or NULL. */
const hf_mqsc_parameter *hf_mqsc_find(const hf_mqsc_command *command, const char *keyword);
/* Puts place, if it is known, in front of the message. Returns false. */
bool hf_mqsc_blame(hf_mqsc_place place, hf_err *err);

#define hf_mqsc_fail(place, err, ...) \
    (hf_err_set(err, HF_E_INVALID, __VA_ARGS__), hf_mqsc_blame(place, err), hf_false())
