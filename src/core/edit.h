/* edit.h: an operator's correction of one message. The rules in tenant.h apply. */
#pragma once

#include "core/actor.h"
#include "core/message.h"
#include "core/tenant.h"

/* The store that keeps the originals of the messages edited in queue. */
void hf_originals_name(const hf_queue *queue, char out[HF_MAX_NAME_LENGTH + 1]);

typedef struct {
    uint64_t id;
    char store[HF_MAX_NAME_LENGTH + 1]; /* Where the original is now, */
    char key[48];                       /* and under which key. */
} hf_edited;

/* Puts a new message, with a new id, in the exact place of an old one, and gives it the old one's
 * origin, attempts and deadlines. The old one goes to the store NAME.originals. Fails with
 * HF_E_NO_MESSAGE, or with HF_E_CONFLICT while it is leased. */
bool hf_edit(hf_queue *queue, uint64_t id, const hf_message *replacement, const hf_actor *actor,
             hf_edited *result, hf_err *err);
