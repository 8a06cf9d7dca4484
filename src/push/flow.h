/* flow.h: when a listener may push, and whose fault a failure is. A pure state machine: it does no
 * I/O and reads no clock. Times are monotonic.
 *
 * A 500 or a time-out does not say whether the message or the receiver is at fault, so the ruling
 * on it waits for evidence. If a later push succeeds, or nothing speaks against the receiver for a
 * while, the message is charged. If three messages fail for the first time with no later push
 * succeeding, or one push meets a plain outage, the breaker opens and all are pardoned. A message
 * that has failed before is never new evidence against the receiver, so poison messages that are
 * left over when the good ones have gone still use up their retries.
 *
 * While the breaker is open nothing is charged, and pushes go out only in rounds of probes. A round
 * takes messages that have never failed, and else the others in rotation. It has one probe, unless
 * the outage could be a run of poison messages: then each round is twice as large as the last. */
#pragma once

#include "push/result.h"

#define HF_NEVER INT64_MAX

enum { HF_FAILURES_IN_A_ROW = 3, HF_MAX_PROBED = 1024 };

/* One push of one message. Embed it, and fill in the first group. */
typedef struct {
    uint64_t id;
    bool blamed_before; /* All of its earlier attempts were charged, and there are some. */
    bool last_chance;   /* A charge would dead-letter it. */
    int64_t backoff_us; /* What a charge would delay it by. Needed only if it fails. */

    /* The flow's. */
    hf_push_outcome outcome;
    bool probe;
    bool pardoned; /* The ruling on a failure: it spends no retry. */
    int64_t ended_us;
    uint64_t ticket;      /* Pushes are numbered as they begin. */
    uint64_t next_ticket; /* Of the first to begin after it ended. */
    GList link;
} hf_trial;

typedef enum {
    HF_PICK_ANY,
    HF_PICK_FRESH,    /* Only those that have never failed. */
    HF_PICK_UNPROBED, /* Only those that are not in hf_flow.probed. */
} hf_pick;

/* What to take now. */
typedef struct {
    size_t count;
    hf_pick pick;
    bool patient; /* Wait for such a message. Otherwise tell hf_flow_found_none if there is none. */
    int64_t wake_us; /* When time alone changes the plan or brings a ruling, or HF_NEVER. */
} hf_intake;

typedef struct {
    bool open;
    bool doubtful;    /* The latest failure may have been its message's fault. */
    bool early_probe; /* There was no fresh message, so the next need not wait for a round. */
    uint64_t ticket;  /* Of the push that opened it. */
    int64_t since_us, next_round_us;
    unsigned rounds;
    bool in_round;
    hf_pick pick;
    size_t probes_left, probes_begun, probes_out;
} hf_breaker;

/* Others may read it. */
typedef struct {
    size_t max_concurrency, in_flight;
    int64_t longest_hold_us;
    uint64_t tickets;

    double window, slow_from; /* The concurrency, and where its growth slows down. */
    uint64_t shrunk_ticket;

    double interval_us, next_slot_us; /* The rate limit. */
    int64_t quiet_until_us;           /* Retry-After. */

    uint64_t success_ticket; /* The highest that succeeded. */
    uint64_t amnesty_ticket; /* Pushes up to this one began before the last outage ended. */
    GHashTable *suspects;    /* The ids of messages that have had an HF_PUSH_FAILED. */
    uint64_t first_failures[HF_FAILURES_IN_A_ROW]; /* Their highest tickets, lowest first. */
    int64_t first_failure_us;                      /* When the latest of them ended. */
    GQueue held, decided;                          /* Trials. */

    hf_breaker breaker;
    GArray *probed; /* The ids that have had their turn as a probe. */
} hf_flow;

/* rate is in pushes a second, or 0 for no limit. timeout_ms is the longest that a push takes. */
void hf_flow_init(hf_flow *flow, size_t max_concurrency, double rate, int64_t timeout_ms);
void hf_flow_clear(hf_flow *flow);

hf_intake hf_flow_plan(hf_flow *flow, int64_t now_us);
void hf_flow_found_none(hf_flow *flow, const hf_intake *plan, int64_t now_us);

/* trial was taken under plan. The flow borrows it until hf_flow_next_ruling returns it. */
void hf_flow_begin(hf_flow *flow, const hf_intake *plan, hf_trial *trial, int64_t now_us);
/* False if the receiver has gone down or asked for a pause since trial began. */
bool hf_flow_may_send(const hf_flow *flow, const hf_trial *trial, int64_t now_us);
void hf_flow_end(hf_flow *flow, hf_trial *trial, const hf_push_result *result, int64_t now_us);

/* A trial that is ready to be settled, or NULL. */
hf_trial *hf_flow_next_ruling(hf_flow *flow, int64_t now_us);
/* Pardons the failures that wait for evidence. */
void hf_flow_pardon(hf_flow *flow);

size_t hf_flow_concurrency(const hf_flow *flow);
/* Whether the breaker has been open for more than a moment. */
bool hf_flow_is_down(const hf_flow *flow, int64_t now_us);

/* The pause after that many failures in a row: from a tenth of a second to a minute. */
int64_t hf_outage_backoff_ms(size_t failures);
