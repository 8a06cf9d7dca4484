/* disk.h: a disk in memory that keeps only what it promised to. At a power cut each unsynced sector
 * and each unsynced change to a directory survives or not, by chance. */
#pragma once

#include "journal/disk.h"

typedef struct {
    hf_disk disk;

    /* A test may set these at any time. */
    uint64_t cut_power_at; /* The number of the changing call that the power fails in; 0: never. */
    uint64_t fail_call_at; /* The number of a changing call that fails alone; 0: never. */
    uint64_t capacity;     /* In bytes; 0 for no limit. */
    bool cold;             /* No read is answered from the cache. */
    bool fails_reads;
    bool ignores_sync; /* The fault that the tests must be able to see. */
    bool ignores_directory_sync;
    int64_t sync_us; /* How far each sync moves *clock_us. */

    uint64_t calls; /* Changing calls so far. */
    uint64_t syncs, reads, renames, removals;
    bool powered_off; /* Every call fails until sim_disk_restart. */

    GRand *random;
    int64_t *clock_us;
    GTree *names, *synced_names; /* Path to node. */
    GPtrArray *nodes;            /* By hf_file. */
    GPtrArray *unsynced_changes; /* To directories, in order. */
} sim_disk;

sim_disk *sim_disk_new(GRand *random, int64_t *clock_us);
void sim_disk_free(sim_disk *disk);

/* The power comes back, after a cut now if there was none. */
void sim_disk_restart(sim_disk *disk);

uint64_t sim_disk_used_bytes(const sim_disk *disk);
/* The paths of all files, sorted. The caller owns the array. */
GPtrArray *sim_disk_paths(const sim_disk *disk);
/* For planting damage: a file's bytes, to change in place or to shorten. */
GByteArray *sim_disk_contents(sim_disk *disk, const char *path);
