/* throttle.h: how fast passwords may be guessed.
 *
 * Any answer that depends on the password tests a guess, one from the cache too. So a login first
 * asks hf_throttle_admit, which does not see the password. If the cache then has no verdict, the
 * password is a new guess and is charged for; a right one gets its charge back. Success clears
 * nothing else, or a busy client would keep the door open for a guesser beside it.
 *
 * Against lock-out: a claimant is familiar once its name has logged in from its address, and then
 * only guesses at that name from that address count against it. */
#pragma once

#include "base/bytes.h"
#include "base/runtime.h"

typedef struct hf_throttle hf_throttle;

/* A name as tried from an address. */
typedef struct {
    uint8_t name[16];    /* A hash. */
    uint8_t address[16]; /* IPv4, mapped; or the /64 of IPv6. */
} hf_claimant;

/* What one guess cost. */
typedef struct {
    hf_claimant claimant;
    unsigned limits;
    unsigned rank; /* How many guesses the claimant's network has made lately. */
} hf_charge;

hf_throttle *hf_throttle_new(hf_runtime *runtime);
void hf_throttle_free(hf_throttle *throttle);

/* Peers that are not IP addresses count as one. */
hf_claimant hf_claimant_of(hf_bytes name, const char *peer);

/* These two return 0, or else the seconds to wait. */

/* Whether claimant may have any answer but a refusal. */
int hf_throttle_admit(hf_throttle *throttle, const hf_claimant *claimant);
/* Whether an admitted claimant may have a password hashed. fingerprint tells guesses apart. */
int hf_throttle_charge(hf_throttle *throttle, const hf_claimant *claimant, hf_bytes fingerprint,
                       hf_charge *charge);

void hf_throttle_refund(hf_throttle *throttle, const hf_charge *charge);
/* claimant gave the right password. */
void hf_throttle_befriend(hf_throttle *throttle, const hf_claimant *claimant);
/* Whether a refusal of claimant is worth a line in the log: once a minute for each network. */
bool hf_throttle_should_log(hf_throttle *throttle, const hf_claimant *claimant);
