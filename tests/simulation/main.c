/* simulate [COUNT [FIRST]]: plays that many seeds, and stops at the first that breaks a promise. */
#include "base/log.h"
#include "simulation/run.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { DEFAULT_SEEDS = 300, REPLAY_EVERY = 50 };

static char advice[64];

static void say_seed(G_GNUC_UNUSED int signal_number)
{
    _exit(write(STDERR_FILENO, advice, strlen(advice)) < 0 ? 2 : 1);
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? g_ascii_strtoull(argv[1], NULL, 10) : DEFAULT_SEEDS;
    uint64_t first = argc > 2 ? g_ascii_strtoull(argv[2], NULL, 10) : 1;
    if (count == 0 || argc > 3) {
        g_printerr("usage: simulate [COUNT [FIRST]]\n");
        return 2;
    }
    telling = count == 1;
    hf_log_set_level(telling ? HF_LOG_INFO : HF_LOG_NOTHING);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = say_seed}, NULL);
    for (uint64_t seed = first; seed < first + count; seed++) {
        g_snprintf(advice, sizeof advice, "to see it again: simulate 1 %" PRIu64 "\n", seed);
        uint64_t digest = play((uint32_t)seed);
        if (seed % REPLAY_EVERY == 0 && play((uint32_t)seed) != digest)
            broken_promise("the seed does not replay");
    }
    printf("%" PRIu64 " seeds: %" PRIu64 " steps, %" PRIu64 " deliveries, %" PRIu64
           " commits, %" PRIu64 " power cuts, %" PRIu64 " disk errors, %" PRIu64
           " refusals for space, %" PRIu64 " segments reused or removed\n",
           count, totals.steps, totals.deliveries, totals.commits, totals.power_cuts,
           totals.disk_errors, totals.refusals_for_space, totals.dropped_segments);
    return 0;
}
