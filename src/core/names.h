/* names.h: the kinds of destination, and the rules for what they and other things are called. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { HF_MAX_NAME_LENGTH = 255 };

/* Each kind of destination is a name space of its own. The numbers are stored. */
typedef enum { HF_QUEUE, HF_STORE, HF_LOG, HF_TOPIC, HF_KIND_COUNT } hf_kind;

/* "queue", "store", "log" or "topic". */
const char *hf_kind_name(hf_kind kind);
/* HF_E_NO_QUEUE, HF_E_NO_STORE or HF_E_NO_TOPIC. */
hf_code hf_kind_missing(hf_kind kind);

typedef struct {
    hf_kind kind;
    hf_bytes name;
} hf_destination;

typedef struct {
    hf_kind kind;
    char name[HF_MAX_NAME_LENGTH + 1];
} hf_address;

static inline bool hf_same_address(const hf_address *a, const hf_address *b)
{
    return a->kind == b->kind && g_str_equal(a->name, b->name);
}

/* The one rule for names. The error calls the name what. */
bool hf_check_name(hf_bytes name, const char *what, hf_err *err);
/* The rule for topics, patterns of topics, client ids and subscriptions' names: as many bytes of
 * any UTF-8 but NUL. */
bool hf_check_free_name(hf_bytes name, const char *what, hf_err *err);
/* The rule of its kind. A store's may be two names joined by '@'; a topic has no wildcard. */
bool hf_check_destination_name(hf_kind kind, hf_bytes name, hf_err *err);

/* A temporary queue or topic is known by its name, this prefix and hex digits in upper case. */
#define HF_TEMPORARY_PREFIX "TEMP_"
enum { HF_TEMPORARY_DIGITS = 32 };

bool hf_is_temporary(hf_bytes name);
/* name and then suffix, cut to fit, and never name itself. A private store stays in its flow. */
void hf_derive_name(const char *name, const char *suffix, char out[HF_MAX_NAME_LENGTH + 1]);
