/* checker.h: holds a tenant to the model. After every step of the world, each difference between
 * the two must be a change that the model allows. After a recovery, the tenant must be in a state
 * that it has been in, and in none older than the last that a client was told of. */
#pragma once

#include "core/message.h"
#include "core/tenant.h"
#include "simulation/model.h"

typedef struct {
    model model;
    GArray *history;        /* Of states, from the last that was confirmed. */
    uint64_t first_version; /* Of that one. */
    GArray *expected;       /* Messages that a call has just added, in order, without their ids. */
    GHashTable *used_ids;
    uint64_t last_position;
    uint64_t moved_from, moved_to; /* The positions of the latest that the bulk operation moved. */
    uint64_t digest;               /* Of the whole run. */
} checker;

/* Whether to print each change and each fault. */
extern bool telling;

/* Ends the program. */
G_GNUC_PRINTF(1, 2) G_NORETURN void broken_promise(const char *format, ...);

void checker_init(checker *self);
void checker_clear(checker *self);

/* Brings the model up to date. It only reads, so a callback of the core may call it. */
void checker_follow(checker *self, hf_tenant *tenant);
/* The same between two steps, where a batch may end. Returns the version of this state. */
uint64_t checker_note(checker *self, hf_tenant *tenant);
void checker_confirm(checker *self, uint64_t version);
/* Before the recovered tenant has had a turn. */
void checker_recovered(checker *self, hf_tenant *tenant);

/* The caller frees what these two return. */
char *describe(const facts *of);
char *body_numbered(uint32_t number);
/* Checks what a client is shown against the model, and returns the model's message. */
modelled *checker_identify(checker *self, const hf_queued *queued);
