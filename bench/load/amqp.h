/* amqp.h: AMQP 1.0 with one session and one link, and a coordinator if the plan is transacted. It
 * logs in with SASL PLAIN unless there is no password. An address with {queue} in it is put in each
 * message, for the anonymous relay.
 *
 * Sends are unsettled. A consumer accepts all that one read has brought, and AMQP does not confirm
 * that. */
#pragma once

#include "base/term.h"
#include "load.h"

enum { OPEN = 0x10, BEGIN, ATTACH, FLOW, TRANSFER, DISPOSITION, CLOSE = 0x18 };
enum { ACCEPTED = 0x24, SOURCE = 0x28, TARGET = 0x29 };
enum { COORDINATOR = 0x30, DECLARE, DISCHARGE, DECLARED, TRANSACTIONAL };
enum { SASL_MECHANISMS = 0x40, SASL_INIT = 0x41, SASL_OUTCOME = 0x44 };
enum { HEADER = 0x70, PROPERTIES = 0x73, DATA = 0x75, VALUE = 0x77 };
enum { MAIN_LINK, COORDINATOR_LINK };
enum { HEAD_BYTES = 8, MOST_TRANSACTION_ID_BYTES = 32 };

typedef struct {
    uint32_t max_frame_bytes;
    /* A producer's. The ends are the first send without credit and the first frame without room. */
    uint32_t next_delivery, next_frame, credit_end, window_end;
    char transaction[MOST_TRANSACTION_ID_BYTES];
    size_t transaction_bytes; /* 0 while none is open. */
    /* A consumer's: the server's counts. */
    uint32_t next_transfer, delivery_count, arriving, last_delivery, unsettled;
} link_state;

/* amqp_write.c */

void amqp_greet(client *self);
void amqp_open(client *self);
void amqp_give_credit(client *self);
void amqp_declare(client *self);
bool amqp_send(client *self, hf_bytes body);
void amqp_commit(client *self);
void amqp_acknowledge(client *self);
void amqp_leave(client *self);
