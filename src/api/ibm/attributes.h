/* attributes.h: the attributes of an object, under their MQSC keywords and their REST names. One
 * table for each type of object serves setting, showing and filtering, in both interfaces.
 *
 * An attribute is live, and has a field among the object's facts; or fixed, with the one value that
 * is true of Holdfast; or it has no counterpart here, and is never shown. */
#pragma once

#include "base/json.h"
#include "core/value.h"

enum { HF_IBM_MAX_ATTRIBUTES = 96 };

/* Where an attribute belongs. One that identifies the object is always shown. */
enum { HF_IBM_DEFINITION = 1, HF_IBM_STATUS = 2, HF_IBM_IDENTITY = 4 };

/* One of an attribute's choices. In REST, "true" and "false" are JSON's. */
typedef struct {
    const char *mqsc, *rest;
} hf_ibm_word;

/* A field in MQSC's terms. */
typedef struct {
    hf_type type; /* HF_LONG or HF_STRING. */
    /* Gives that type, a word such as NOLIMIT, or HF_NULL for nothing to show. */
    hf_value (*get)(const void *field);
    /* NULL if it is read-only. text is one of the attribute's words, if it has any. The error calls
     * the attribute what. */
    bool (*set)(void *field, hf_bytes text, const char *what, hf_err *err);
} hf_ibm_codec;

/* Read-only fields: an int64_t that is negative to be left out, and an hf_bytes. */
extern const hf_ibm_codec hf_ibm_count, hf_ibm_text;

typedef struct {
    const char *keyword; /* Either name may be NULL. */
    const char *rest;    /* With a dot after each group. */
    unsigned views;
    bool kept; /* Replacing the object does not reset it: messages could be lost or reordered. */
    const hf_ibm_word *words; /* Ends with a zeroed one; NULL unless it is a choice. */

    const hf_ibm_codec *codec; /* NULL unless it is live. */
    size_t offset, size;

    const char *fixed;
    /* Why no other value will do, but perhaps a tolerated one. Without that, any is ignored. */
    const char *refusal, *tolerated;
} hf_ibm_attribute;

typedef struct {
    const char *noun;
    const hf_ibm_attribute *rows;
    size_t count;
} hf_ibm_table;

/* The row of one of those views that has this keyword or REST name, in any letter case; or NULL. */
const hf_ibm_attribute *hf_ibm_by_keyword(const hf_ibm_table *table, unsigned views,
                                          const char *keyword);
const hf_ibm_attribute *hf_ibm_by_rest_name(const hf_ibm_table *table, hf_bytes name);
/* Whether row has that REST name, or is in the group of that name. */
bool hf_ibm_is_within(const hf_ibm_attribute *row, hf_bytes name);

/* text is in REST's terms if rest, else in MQSC's. If it is accepted but has no effect, the
 * attribute's name is added to the list ignored. */
bool hf_ibm_set(const hf_ibm_attribute *row, void *facts, hf_bytes text, bool rest,
                GString *ignored, hf_err *err);
/* Adds name to a list with commas. */
void hf_ibm_list_name(GString *list, const char *name);

/* Which objects of a type to show, and what of them. Starts with only its table set. */
typedef struct {
    const hf_ibm_table *table;
    bool shown[HF_IBM_MAX_ATTRIBUTES];
    const hf_ibm_attribute *tested; /* NULL for no filter. */
    const struct hf_ibm_comparison *comparison;
    char operand[256];
} hf_ibm_view;

/* Shows each attribute whose views include all of these. */
void hf_ibm_view_show_all(hf_ibm_view *view, unsigned views);
void hf_ibm_view_show(hf_ibm_view *view, const hf_ibm_attribute *row);
/* Admits only objects whose attribute compares so with operand. */
bool hf_ibm_view_filter(hf_ibm_view *view, const hf_ibm_attribute *row, hf_bytes comparison,
                        hf_bytes operand, bool rest, hf_err *err);
bool hf_ibm_view_admits(const hf_ibm_view *view, const void *facts);

/* An object in each of the three forms. The caller owns the JSON. */
json_object *hf_ibm_view_to_rest(const hf_ibm_view *view, const void *facts);
json_object *hf_ibm_view_to_mqsc_json(const hf_ibm_view *view, const void *facts);
void hf_ibm_view_append_mqsc(const hf_ibm_view *view, const void *facts, GString *out);

/* Whether name fits pattern, in which the first star stands for any run of characters. */
bool hf_ibm_fits(hf_bytes pattern, hf_bytes name);

static inline hf_value hf_ibm_number(int64_t number)
{
    return (hf_value){.type = HF_LONG, .integer = number};
}

static inline hf_value hf_ibm_string(const char *text)
{
    return (hf_value){.type = HF_STRING, .string = hf_text(text)};
}

#define HF_IBM_WORDS(...) .words = ((const hf_ibm_word[]){__VA_ARGS__, {0}})
#define HF_IBM_FIELD(type, member, its_codec) \
    .codec = &(its_codec), .offset = offsetof(type, member), .size = sizeof((type *)0)->member
