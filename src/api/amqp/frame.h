/* frame.h: a look at a frame before the engine has it. The engine reads a malformed performative as
 * if its fields were absent, and takes whatever memory its values ask for. */
#pragma once

#include "api/amqp/errors.h"

enum { HF_AMQP_HEADER_BYTES = 8 }; /* Of the protocol, and of a frame. */

enum {
    HF_AMQP_OPEN_FRAME = 0x10,
    HF_AMQP_ATTACH = 0x12,
    HF_AMQP_FLOW = 0x13,
    HF_AMQP_TRANSFER = 0x14,
    HF_AMQP_DISPOSITION = 0x15,
    HF_AMQP_CLOSE = 0x18,
    HF_AMQP_SASL_INIT = 0x41,
    HF_AMQP_SASL_RESPONSE = 0x43,
};

typedef struct {
    bool heartbeat; /* It has nothing of what follows. */
    uint8_t type;
    uint16_t channel;
    uint64_t performative;
    uint32_t handle; /* An attach's. */
    size_t weight;   /* About the bytes that the performative takes once it is decoded. */
} hf_amqp_frame;

/* The size that a frame's header states. */
uint32_t hf_amqp_frame_size(const char header[HF_AMQP_HEADER_BYTES]);
/* Where the header of a frame says that its body begins. */
static inline size_t hf_amqp_body_offset(hf_bytes frame)
{
    return (size_t)(uint8_t)frame.data[4] * 4;
}
/* bytes are a whole frame. */
bool hf_amqp_frame_read(hf_bytes bytes, hf_amqp_frame *frame, hf_amqp_error *error);
