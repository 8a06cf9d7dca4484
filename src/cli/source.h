/* source.h: where a command finds its messages. */
#pragma once

#include "cli/noun.h"

/* The queue that is its first operand, or the store that
 * --store names, in which case that operand is left out. */
typedef struct {
    const hf_noun *noun;
    char *name;
    size_t next_operand;
} hf_source;

void hf_source_declare(hf_options *options, const hf_noun *noun);
/* From least to most operands must follow the queue's. */
bool hf_source_read(const hf_invocation *call, size_t least, size_t most, hf_source *source,
                    hf_err *err);
void hf_source_clear(hf_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_source, hf_source_clear)
