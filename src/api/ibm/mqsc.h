/* mqsc.h: running an MQSC command. A failure is answered with 200, and its codes in the body. */
#pragma once

#include "api/ibm/mqsc_syntax.h"
#include "api/ibm/objects.h"

typedef struct hf_mqsc_action hf_mqsc_action;

/* Small enough to copy, for a command that is answered later. */
typedef struct {
    hf_call *call;
    bool json; /* The form of the request, and so of the answer. */
    const hf_mqsc_action *action;
} hf_mqsc_request;

/* Returns true once it has replied or arranged to. */
typedef bool hf_mqsc_runner(hf_mqsc_request request, const hf_mqsc_command *command, hf_err *err);

struct hf_mqsc_action {
    const char *verb, *object;
    hf_mqsc_runner *run;
    const char *success; /* IBM's message id, and a sentence. */
    hf_roles needs;

    /* For DISPLAY. */
    unsigned view;
    const hf_ibm_table *table;
    hf_ibm_step *step;
};

/* Ends with a zeroed one. */
extern const hf_mqsc_action hf_mqsc_actions[];

#define HF_MQSC_OPENING "{\"commandResponse\":["

/* mqsc_reply.c */

/* The entry for one object of a DISPLAY. */
void hf_mqsc_append_object(hf_mqsc_request request, const hf_ibm_view *view, const void *facts,
                           GString *out);
/* What follows the last entry. */
void hf_mqsc_append_closing(bool failed, GString *out);
/* ignored lists the attributes that had no effect, or is NULL. */
void hf_mqsc_reply_done(hf_mqsc_request request, const GString *ignored);
void hf_mqsc_reply_failure(hf_mqsc_request request, const hf_err *failure);

/* mqsc_display.c and mqsc_change.c */

hf_mqsc_runner hf_mqsc_display, hf_mqsc_ping;
hf_mqsc_runner hf_mqsc_define_queue, hf_mqsc_alter_queue, hf_mqsc_clear_queue, hf_mqsc_delete_queue;
hf_mqsc_runner hf_mqsc_define_subscription, hf_mqsc_alter_subscription, hf_mqsc_delete_subscription;
