/* command.h: one command of the program. cli.c has the table of them. */
#pragma once

#include "server/options.h"

typedef struct {
    const char *name;     /* One word or two, such as "queue list". */
    const char *operands; /* For the help. */
    size_t least_operands, most_operands;
    const char *summary;
    const char *epilogue; /* The end of its help: details and examples. */
    void (*declare)(hf_options *options);
    /* The code of a failure decides the exit status. */
    bool (*run)(const hf_options *options, hf_err *err);
} hf_command;

extern const hf_command hf_serve_command;
extern const hf_command hf_send_command;
extern const hf_command hf_receive_command;
extern const hf_command hf_queue_list_command;
extern const hf_command hf_queue_create_command;
extern const hf_command hf_queue_show_command;
extern const hf_command hf_queue_set_command;
extern const hf_command hf_queue_delete_command;
