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
    hf_recent *familiar; /* Claimants. */
    hf_recent *probes;   /* Fingerprints that PROBE has been charged for. */
};

typedef struct {
    uint8_t limit;
    hf_claimant claimant;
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

static bool is_ipv4(const hf_claimant *claimant)
{
    return memcmp(claimant->address, ipv4_prefix, sizeof ipv4_prefix) == 0;
}

static void keep_prefix(hf_claimant *claimant, size_t bits)
{
    memset(claimant->address + bits / 8, 0, sizeof claimant->address - bits / 8);
}

hf_claimant hf_claimant_of(hf_bytes name, const char *peer)
{
    hf_claimant claimant = {0};
    crypto_generichash(claimant.name, sizeof claimant.name, (const uint8_t *)name.data, name.size,
                       NULL, 0);
    if (inet_pton(AF_INET, peer, claimant.address + sizeof ipv4_prefix) == 1)
        memcpy(claimant.address, ipv4_prefix, sizeof ipv4_prefix);
    else if (inet_pton(AF_INET6, peer, claimant.address) == 1 && !is_ipv4(&claimant))
        keep_prefix(&claimant, 64);
    return claimant;
}

/* The addresses that one party can choose from: an IPv6 /48, all of 127/8, or else just the one. */
static size_t network_bits(const hf_claimant *claimant)
{
    if (!is_ipv4(claimant))
        return 48;
    return 96 + (claimant->address[sizeof ipv4_prefix] == IN_LOOPBACKNET ? 8 : 32);
}

static bucket bucket_of(limit which, const hf_claimant *claimant)
{
    bucket key = {(uint8_t)which, *claimant};
    if (!limits[which].by_name)
        memset(key.claimant.name, 0, sizeof key.claimant.name);
    if (limits[which].by_place != ADDRESS)
        keep_prefix(&key.claimant, limits[which].by_place == NETWORK ? network_bits(claimant) : 0);
    return key;
}

static int64_t now_ms(const hf_throttle *throttle)
{
    return hf_monotonic_us(throttle->runtime) / 1000;
}

/* How long the bucket needs to fill up. */
static int64_t debt_ms(hf_throttle *throttle, limit which, const hf_claimant *claimant)
{
    bucket key = bucket_of(which, claimant);
    int64_t debt = hf_recent_get(throttle->buckets, HF_KEY(&key)) - now_ms(throttle);
    return MAX(debt, 0);
}

/* Seconds until every limit in set has a token. */
static int wait_s(hf_throttle *throttle, unsigned set, const hf_claimant *claimant)
{
    int64_t longest_ms = 0;
    for (limit which = 0; which < LIMIT_COUNT; which++) {
        if (!(set & 1U << which))
            continue;
        int64_t wait_ms = debt_ms(throttle, which, claimant) -
                          (limits[which].burst - 1) * limits[which].refill_ms;
        longest_ms = MAX(longest_ms, wait_ms);
    }
    return (int)((longest_ms + 999) / 1000);
}

static void take(hf_throttle *throttle, unsigned set, const hf_claimant *claimant, int tokens)
{
    for (limit which = 0; which < LIMIT_COUNT; which++) {
        if (!(set & 1U << which))
            continue;
        bucket key = bucket_of(which, claimant);
        int64_t debt = debt_ms(throttle, which, claimant) + tokens * limits[which].refill_ms;
        hf_recent_set(throttle->buckets, HF_KEY(&key), now_ms(throttle) + debt);
    }
}

static bool is_familiar(hf_throttle *throttle, const hf_claimant *claimant)
{
    return hf_recent_get(throttle->familiar, HF_KEY(claimant));
}

/* Whichever of the two ways in opens first. */
static unsigned stranger_limits(hf_throttle *throttle, const hf_claimant *claimant)
{
    return wait_s(throttle, STRANGER_LIMITS, claimant) <=
                   wait_s(throttle, CONTESTED_LIMITS, claimant)
               ? STRANGER_LIMITS
               : CONTESTED_LIMITS;
}

int hf_throttle_admit(hf_throttle *throttle, const hf_claimant *claimant)
{
    unsigned set =
        is_familiar(throttle, claimant) ? 1U << PROBE : stranger_limits(throttle, claimant);
    return wait_s(throttle, set, claimant);
}

int hf_throttle_charge(hf_throttle *throttle, const hf_claimant *claimant, hf_bytes fingerprint,
                       hf_charge *charge)
{
    bool familiar = is_familiar(throttle, claimant);
    if (familiar && !hf_recent_get(throttle->probes, fingerprint)) {
        hf_recent_set(throttle->probes, fingerprint, true);
        take(throttle, 1U << PROBE, claimant, 1);
    }
    unsigned set = familiar ? 1U << PAIR : stranger_limits(throttle, claimant);
    int wait = wait_s(throttle, set, claimant);
    if (wait > 0)
        return wait;

    limit measure = familiar ? PAIR : SPRAY;
    int64_t rank = debt_ms(throttle, measure, claimant) / limits[measure].refill_ms;
    *charge = (hf_charge){.claimant = *claimant, .limits = set, .rank = (unsigned)rank};
    take(throttle, set, claimant, 1);
    return 0;
}

void hf_throttle_refund(hf_throttle *throttle, const hf_charge *charge)
{
    take(throttle, charge->limits, &charge->claimant, -1);
}

void hf_throttle_befriend(hf_throttle *throttle, const hf_claimant *claimant)
{
    hf_recent_set(throttle->familiar, HF_KEY(claimant), true);
}

bool hf_throttle_should_log(hf_throttle *throttle, const hf_claimant *claimant)
{
    if (wait_s(throttle, 1U << LOG, claimant) > 0)
        return false;
    take(throttle, 1U << LOG, claimant, 1);
    return true;
}
