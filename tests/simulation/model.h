/* model.h: what the manual promises, written a second time and with none of the core's code: a
 * list of messages, and the changes that each may undergo. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { NOWHERE, ORDERS, BOUNDED, SUBSCRIBED, PARKED, STORE, PLACE_COUNT } place;
typedef enum { UNORDERED, BY_KEY, STRICT } ordering;

enum { MAX_MESSAGES = 40, LEASE_MS = 5000, BACKOFF_MS = 1000, MAX_BACKOFF_MS = 8000 };
enum { NO_LIMIT = INT32_MAX };

#define STORE_KEEPS_MS (INT64_C(30) * 24 * 3600 * 1000)

typedef struct {
    const char *name;
    place dead_letters;
    uint32_t max_retries, max_crashes, max_depth;
    ordering order;
    bool holds;
} place_rules;

/* What a client has said of a delivery, which the broker may act on later. */
typedef enum {
    NO_VERDICT,
    ACKNOWLEDGED,
    FAILED,
    FAILED_FOR_GOOD,
    ROLLED_BACK,
    RELEASED,
    ABANDONED,
    ABANDONED_ALONE
} verdict;

typedef enum { NO_BULK, MOVING, REPLAYING, PURGING, RETRYING } bulk_action;

/* A position that stands for any later than all so far. */
#define AT_THE_END UINT64_MAX

/* What must outlast a restart. */
typedef struct {
    uint64_t id, position, origin_position, lease;
    int64_t due_ms, expires_ms;
    uint32_t retries, crashes;
    place place, origin;
    uint8_t priority;
    char key;
    bool redelivered, suspect;
} facts;

typedef struct {
    facts is;
    uint32_t body;
    char entry_key;

    unsigned session; /* That holds it, from 1. */
    bool taken, alone;
    verdict verdict;
    bool selected;  /* By the bulk operation, which has not dealt with it yet, */
    bool untouched; /* and nor has anything else. */
    bool moved, expired;
} modelled;

typedef struct {
    modelled messages[MAX_MESSAGES];
    size_t count;
    uint64_t expired;
} state;

typedef struct {
    place_rules places[PLACE_COUNT];
    state now;
    int64_t now_ms;
    int64_t latest_ms;     /* The clock may have been set back since. */
    bool disk_may_be_full; /* Dead-lettering may then wait for the next failure. */
    bulk_action bulk;
    place bulk_target;
} model;

enum { MAX_SUCCESSORS = 6 };

/* What the broker may now do to self of its own accord, in one step each. */
size_t model_successors(const model *world, const modelled *self, modelled out[MAX_SUCCESSORS]);
bool model_bulk_applies(const model *world, const modelled *self);

/* Whether that session, or 0 for a receiver without one, may be delivered self. */
bool model_is_deliverable(const model *world, const modelled *self, unsigned session);
/* It need not be if it had expired before the clock was set back. */
bool model_must_be_offered(const model *world, const modelled *self);
bool model_is_ahead(const modelled *self, const modelled *other);

size_t model_depth(const model *world, place where);
/* NULL if there is none. */
modelled *model_find(state *of, uint64_t id);
