#include "access/throttle.h"

#include "access/recent.h"

#include <arpa/inet.h>
#include <sodium.h>

/* A refused attempt adds no bucket, so pushing one out takes more guesses than it wins back. */
enum { MAX_BUCKETS = 65536, MAX_FAMILIAR = 65536, MAX_PROBES = 16384 };

typedef enum { ANYWHERE, ADDRESS, NETWORK } scope;
typedef enum { PAIR, SPRAY, NAME, RESERVE, CEILING, PROBE, LOG, LIMIT_COUNT } limit;

/* Each limit is a token bucket for every name, place or both. docs/users.md has this table too. */
static const struct {
    bool by_name;
    scope by_place;
    int64_t burst, refill_ms;
} limits[LIMIT_COUNT] = {
    [PAIR] = {.by_name = true, .by_place = ADDRESS, .burst = 10, .refill_ms = 10000},
    [SPRAY] = {.by_place = NETWORK, .burst = 250, .refill_ms = 1000},
    [NAME] = {.by_name = true, .burst = 100, .refill_ms = 1000},
    /* Once guessers elsewhere have used up NAME, each network still has a few tries of its own. */
    [RESERVE] = {.by_name = true, .by_place = NETWORK, .burst = 3, .refill_ms = 600000},
    [CEILING] = {.by_name = true, .burst = 1000, .refill_ms = 100},
    /* A guesser at a familiar address differs from the user in nothing but the password. The cache
     * serves both well past PAIR, and then neither: anything else would be an oracle. */
    [PROBE] = {.by_name = true, .by_place = ADDRESS, .burst = 1000, .refill_ms = 1000},
    [LOG] = {.by_place = NETWORK, .burst = 1, .refill_ms = 60000},
};

enum {
    STRANGER_LIMITS = 1 << PAIR | 1 << SPRAY | 1 << NAME,
    CONTESTED_LIMITS = 1 << PAIR | 1 << SPRAY | 1 << RESERVE | 1 << CEILING,
};

struct hf_throttle {
    hf_runtime *runtime;
    hf_recent *buckets;  /* The time at which each is full again. */
    hf_recent *familiar; /* Callers. */
    hf_recent *probes;   /* Fingerprints that PROBE has been charged for. */
};

typedef struct {
    uint8_t limit;
    hf_caller caller;
} bucket;

hf_throttle *hf_throttle_new(hf_runtime *runtime)
{
    hf_throttle *throttle = g_new0(hf_throttle, 1);
    throttle->runtime = runtime;
    throttle->buckets = hf_recent_new(runtime, MAX_BUCKETS);
    throttle->familiar = hf_recent_new(runtime, MAX_FAMILIAR);
    throttle->probes = hf_recent_new(runtime, MAX_PROBES);
    return throttle;
}

void hf_throttle_free(hf_throttle *throttle)
{
    hf_recent_free(throttle->buckets);
    hf_recent_free(throttle->familiar);
    hf_recent_free(throttle->probes);
    g_free(throttle);
}

static const uint8_t ipv4_prefix[12] = {[10] = 0xff, [11] = 0xff};

static bool is_ipv4(const hf_caller *caller)
{
    return memcmp(caller->address, ipv4_prefix, sizeof ipv4_prefix) == 0;
}

static void keep_prefix(hf_caller *caller, size_t bits)
{
    memset(caller->address + bits / 8, 0, sizeof caller->address - bits / 8);
}

hf_caller hf_caller_of(hf_bytes name, const char *peer)
{
    hf_caller caller = {0};
    crypto_generichash(caller.name, sizeof caller.name, (const uint8_t *)name.data, name.size, NULL,
                       0);
    if (inet_pton(AF_INET, peer, caller.address + sizeof ipv4_prefix) == 1)
        memcpy(caller.address, ipv4_prefix, sizeof ipv4_prefix);
    else if (inet_pton(AF_INET6, peer, caller.address) == 1 && !is_ipv4(&caller))
        keep_prefix(&caller, 64);
    return caller;
}

/* The addresses that one party can choose from: an IPv6 /48, all of 127/8, or else just the one. */
static size_t network_bits(const hf_caller *caller)
{
    if (!is_ipv4(caller))
        return 48;
    return 96 + (caller->address[sizeof ipv4_prefix] == IN_LOOPBACKNET ? 8 : 32);
}

static bucket bucket_of(limit which, const hf_caller *caller)
{
    bucket key = {(uint8_t)which, *caller};
    if (!limits[which].by_name)
        memset(key.caller.name, 0, sizeof key.caller.name);
    if (limits[which].by_place != ADDRESS)
        keep_prefix(&key.caller, limits[which].by_place == NETWORK ? network_bits(caller) : 0);
    return key;
}

static int64_t now_ms(const hf_throttle *throttle)
{
    return hf_monotonic_us(throttle->runtime) / 1000;
}

/* How long the bucket needs to fill up. */
static int64_t debt_ms(hf_throttle *throttle, limit which, const hf_caller *caller)
{
    bucket key = bucket_of(which, caller);
    int64_t debt = hf_recent_get(throttle->buckets, HF_KEY(&key)) - now_ms(throttle);
    return MAX(debt, 0);
}

/* Seconds until every limit in set has a token. */
static int wait_s(hf_throttle *throttle, unsigned set, const hf_caller *caller)
{
    int64_t longest_ms = 0;
    for (limit which = 0; which < LIMIT_COUNT; which++) {
        if (!(set & 1U << which))
            continue;
        int64_t wait_ms =
            debt_ms(throttle, which, caller) - (limits[which].burst - 1) * limits[which].refill_ms;
        longest_ms = MAX(longest_ms, wait_ms);
    }
    return (int)((longest_ms + 999) / 1000);
}

static void take(hf_throttle *throttle, unsigned set, const hf_caller *caller, int tokens)
{
    for (limit which = 0; which < LIMIT_COUNT; which++) {
        if (!(set & 1U << which))
            continue;
        bucket key = bucket_of(which, caller);
        int64_t debt = debt_ms(throttle, which, caller) + tokens * limits[which].refill_ms;
        hf_recent_set(throttle->buckets, HF_KEY(&key), now_ms(throttle) + debt);
    }
}

static bool is_familiar(hf_throttle *throttle, const hf_caller *caller)
{
    return hf_recent_get(throttle->familiar, HF_KEY(caller));
}

/* Whichever of the two ways in opens first. */
static unsigned stranger_limits(hf_throttle *throttle, const hf_caller *caller)
{
    return wait_s(throttle, STRANGER_LIMITS, caller) <= wait_s(throttle, CONTESTED_LIMITS, caller)
               ? STRANGER_LIMITS
               : CONTESTED_LIMITS;
}

int hf_throttle_admit(hf_throttle *throttle, const hf_caller *caller)
{
    unsigned set = is_familiar(throttle, caller) ? 1U << PROBE : stranger_limits(throttle, caller);
    return wait_s(throttle, set, caller);
}

int hf_throttle_charge(hf_throttle *throttle, const hf_caller *caller, hf_bytes fingerprint,
                       hf_charge *charge)
{
    bool familiar = is_familiar(throttle, caller);
    if (familiar && !hf_recent_get(throttle->probes, fingerprint)) {
        hf_recent_set(throttle->probes, fingerprint, true);
        take(throttle, 1U << PROBE, caller, 1);
    }
    unsigned set = familiar ? 1U << PAIR : stranger_limits(throttle, caller);
    int wait = wait_s(throttle, set, caller);
    if (wait > 0)
        return wait;

    limit measure = familiar ? PAIR : SPRAY;
    int64_t rank = debt_ms(throttle, measure, caller) / limits[measure].refill_ms;
    *charge = (hf_charge){.caller = *caller, .limits = set, .rank = (unsigned)rank};
    take(throttle, set, caller, 1);
    return 0;
}

void hf_throttle_refund(hf_throttle *throttle, const hf_charge *charge)
{
    take(throttle, charge->limits, &charge->caller, -1);
}

void hf_throttle_befriend(hf_throttle *throttle, const hf_caller *caller)
{
    hf_recent_set(throttle->familiar, HF_KEY(caller), true);
}

bool hf_throttle_should_log(hf_throttle *throttle, const hf_caller *caller)
{
    if (wait_s(throttle, 1U << LOG, caller) > 0)
        return false;
    take(throttle, 1U << LOG, caller, 1);
    return true;
}
