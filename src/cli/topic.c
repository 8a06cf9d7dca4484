#include "cli/destination.h"

#define ONE_TOPIC HF_OPERANDS("TOPIC", 1, 1), .noun = &hf_topics

const hf_command hf_topic_commands[] = {
    {
        .name = "topic list",
        .noun = &hf_topics,
        .summary = "List the declared topics",
        .epilogue = "Examples:\n"
                    "  holdfast topic list\n"
                    "  holdfast topic list --prefix orders/ --json\n",
        .declare = hf_noun_declare_list,
        .run = hf_noun_list,
    },
    {
        .name = "topic create",
        ONE_TOPIC,
        .summary = "Declare a topic",
        .epilogue = "A topic that a subscription matches works without this. A declared one is\n"
                    "listed, has a policy, and takes messages even when nobody subscribes.\n"
                    "\n"
                    "Examples:\n"
                    "  holdfast topic create orders/eu\n"
                    "  holdfast topic create prices --description 'From the ERP, hourly'\n",
        .declare = hf_destination_declare_policy,
        .run = hf_destination_create,
    },
    {
        .name = "topic show",
        ONE_TOPIC,
        .summary = "Show a topic's policy and the subscriptions that match it",
        .epilogue = "Example:\n"
                    "  holdfast topic show orders/eu\n",
        .run = hf_destination_show,
    },
    {
        .name = "topic set",
        ONE_TOPIC,
        .summary = "Change some fields of a topic's policy",
        .epilogue = "Example:\n"
                    "  holdfast topic set orders/eu --send off\n",
        .declare = hf_destination_declare_policy,
        .run = hf_destination_set,
    },
    {
        .name = "topic delete",
        ONE_TOPIC,
        .summary = "Delete a topic",
        .epilogue = "If it has subscriptions without wildcards it is only deleted with --force,\n"
                    "which deletes them too, with their own queues.\n"
                    "\n"
                    "Example:\n"
                    "  holdfast topic delete orders/eu\n",
        .declare = hf_destination_declare_delete,
        .run = hf_destination_delete,
    },
    {0},
};
