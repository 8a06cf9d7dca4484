/* survey.h: replay that goes on past damage, and says what lay there. Blocks. */
#pragma once

#include "journal/batches.h"
#include "journal/inspection.h"

/* Passes each batch whose records are intact to visit, in order. volume is inspected, and
 * segments are its files or NULL. */
void hf_survey(hf_volume *volume, hf_segments *segments, hf_batch_visitor *visit, void *context,
               hf_inspection *inspection);
