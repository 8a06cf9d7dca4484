/* say.h: the frames that a session sends. Each goes into its connection's output. */
#pragma once

#include "api/amqp/link.h"

void hf_amqp_say_begin(hf_amqp_session *session);
void hf_amqp_say_end(hf_amqp_session *session);

/* Answers the peer's attach. own is the broker's terminus, encoded, or empty to refuse the link. */
void hf_amqp_say_attach(hf_amqp_link *link, const hf_amqp_attach_fields *asked, hf_bytes own);
/* With the link's failure, if it has one. */
void hf_amqp_say_detach(hf_amqp_link *link, bool closed);
/* States the session's windows and, unless link is NULL, its credit. */
void hf_amqp_say_flow(hf_amqp_session *session, const hf_amqp_link *link);

/* Whether a message of that size is sure to fit in one transfer. */
bool hf_amqp_fits_frame(const hf_amqp_connection *connection, size_t size);
/* These two send one transfer of the delivery that the link has begun last, for which the session's
 * window must have room: a message that fits, or as much as does of the rest of one. */
void hf_amqp_say_whole(hf_amqp_link *link, const hf_amqp_encoded *message);
size_t hf_amqp_say_piece(hf_amqp_link *link, hf_bytes rest);

/* Settles a delivery. state is encoded, or empty for none. */
void hf_amqp_say_settled(hf_amqp_session *session, bool as_receiver, uint32_t id, hf_bytes state);
