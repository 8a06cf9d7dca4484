#include "cli/noun.h"
#include "cli/outgoing.h"

static void declare(hf_options *options, G_GNUC_UNUSED const hf_noun *noun)
{
    hf_outgoing_declare(options);
    hf_options_declare(options, &(hf_option){"idempotency-key", "KEY",
                                             "A repeat of the send with this key stores nothing"});
}

static bool send_message(const hf_invocation *call, hf_err *err)
{
    const char *queue = hf_operand(call, 0);
    return hf_queues.check_name(queue, err) &&
           hf_outgoing_send(call, (hf_request){"POST", .path = {"queues", queue, "messages"}},
                            hf_operand(call, 1), hf_options_get(call->options, "idempotency-key"),
                            err);
}

const hf_command hf_send_commands[] = {
    {
        .name = "send",
        HF_OPERANDS("QUEUE [FILE]", 1, 2),
        .summary = "Send a file or standard input, byte for byte, as one message",
        .epilogue =
            "Prints the message's id once the message is on the server's disk. The content type\n"
            "is by default text/plain for UTF-8, and else application/octet-stream.\n"
            "\n"
            "Examples:\n"
            "  echo hello | holdfast send orders\n"
            "  holdfast send orders order.json --content-type application/json --delay 90s\n"
            "  holdfast send orders order.xml --property region=EU --property total:=99.5\n",
        .declare = declare,
        .run = send_message,
    },
    {0},
};
