/* unsettled.h: the deliveries that a session has sent and the peer has yet to settle. They are in
 * the order of their ids, both in the session and on each link. */
#pragma once

#include "core/lease.h"

typedef struct hf_amqp_link hf_amqp_link;

typedef struct {
    int64_t id;         /* The wire has its low 32 bits. */
    hf_amqp_link *link; /* NULL once it is settled. */
    GList member;
    hf_receipt receipt;
    int64_t expires_ms;
} hf_amqp_delivery;

typedef struct {
    int64_t next_id;
    GPtrArray *deliveries; /* With those that have been settled since the last sweep. */
    size_t count;          /* Without them. */
} hf_amqp_unsettled;

typedef struct {
    int64_t first, last;
} hf_amqp_range;

void hf_amqp_unsettled_init(hf_amqp_unsettled *unsettled);
void hf_amqp_unsettled_clear(hf_amqp_unsettled *unsettled);

/* Adds a copy of delivery, whose id must be the highest so far. */
hf_amqp_delivery *hf_amqp_unsettled_add(hf_amqp_unsettled *unsettled, hf_amqp_delivery delivery);
/* The delivery stays in its place until a sweep. */
void hf_amqp_unsettled_remove(hf_amqp_unsettled *unsettled, hf_amqp_delivery *delivery);
/* Frees the settled ones, if they have become most of it. */
void hf_amqp_unsettled_sweep(hf_amqp_unsettled *unsettled);

/* The ids that a range on the wire names, of those that have been given out. */
hf_amqp_range hf_amqp_unsettled_range(const hf_amqp_unsettled *unsettled, uint32_t first,
                                      uint32_t last);
/* The place of the first delivery whose id is at least that. */
guint hf_amqp_unsettled_seek(const hf_amqp_unsettled *unsettled, int64_t id);
