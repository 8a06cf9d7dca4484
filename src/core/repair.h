/* repair.h: putting a sound copy in a journal's place, for check.c. Blocks.
 *
 * The copy is written out of the way and checked. A database then swaps the two at once. In a data
 * directory, a swap that is cut short leaves the old journal, the new one, or neither in place; the
 * next repair goes on from there, and until then a server reports the journal as missing. */
#pragma once

#include "core/check.h"
#include "core/salvage.h"

/* Writes the copy at conf->path and reads it back. After a failure nothing is left there. */
bool hf_write_checked(hf_salvage *salvage, const hf_journal_conf *conf, hf_err *err);
/* Renames a directory durably. */
bool hf_move_directory(hf_disk *disk, const char *from, const char *to, hf_err *err);

/* Replaces the journal that salvage was read from, which conf names. Keeps the original and lines,
 * the list of its loss, and adds a line that says where. */
bool hf_repair_journal(hf_check *check, hf_salvage *salvage, hf_journal_conf conf, GPtrArray *lines,
                       hf_err *err);
/* Finds the swaps in a data directory that were cut short, and finishes them or else fails. */
bool hf_find_cut_swaps(hf_check *check, bool finishes, hf_err *err);
