/* message_parts.h: what the files of the message mapping share. */
#pragma once

#include "api/amqp/message.h"
#include "base/term.h"

struct hf_amqp_codec {
    GString *message_id, *correlation_id, *properties, *cleaned, *framing, *joined, *wire;
    GString *head; /* The only one that encoding uses. */
};

/* Empties one of those buffers, and gives back the memory that a large message took. */
GString *hf_amqp_reuse(GString **buffer);

/* Sections: message_sections.c. */

/* In the order that a message has them. Each is its descriptor. */
typedef enum {
    HF_SECTION_HEADER = 0x70,
    HF_SECTION_DELIVERY_ANNOTATIONS,
    HF_SECTION_ANNOTATIONS,
    HF_SECTION_PROPERTIES,
    HF_SECTION_APPLICATION,
    HF_SECTION_DATA,
    HF_SECTION_SEQUENCE,
    HF_SECTION_VALUE,
    HF_SECTION_FOOTER,
} hf_section_kind;

/* The places of fields in the properties section. */
enum {
    HF_AMQP_MESSAGE_ID,
    HF_AMQP_USER_ID,
    HF_AMQP_TO,
    HF_AMQP_SUBJECT,
    HF_AMQP_REPLY_TO,
    HF_AMQP_CORRELATION_ID,
    HF_AMQP_CONTENT_TYPE,
    HF_AMQP_CONTENT_ENCODING,
    HF_AMQP_EXPIRY,
    HF_AMQP_CREATION_TIME,
    HF_AMQP_GROUP_ID,
    HF_AMQP_GROUP_SEQUENCE,
    HF_AMQP_FIELD_COUNT
};

/* Zeroed if the message lacks it. */
typedef struct {
    hf_section_kind kind;
    hf_term value;
    hf_bytes encoded;
} hf_section;

typedef struct {
    hf_section header, annotations, properties, application, footer;
    hf_section body; /* The value is the first's, and the encoding covers all. */
    size_t body_count;
} hf_sections;

/* Checks the whole of a delivery, however deep. */
bool hf_sections_split(hf_bytes delivery, hf_sections *sections, hf_err *err);
/* Takes a section, without looking inside it. Any other described value gets its descriptor, or
 * 0, as its kind. */
hf_section hf_section_get(hf_reader *in);
/* Takes a key and its value off the content of a map; false at the end. */
bool hf_amqp_next_entry(hf_reader *entries, hf_term *key, hf_term *value);

/* What hf_message.wire holds: whole sections, each empty if the message lacks it. The framing is
 * what stands before each piece of the core's body, with that piece's size between one and the
 * next. The stored form is these in this order, each with its length. */
typedef struct {
    hf_bytes annotations, properties, application, framing, footer;
} hf_amqp_wire;

void hf_amqp_wire_put(GString *out, const hf_amqp_wire *wire);
/* False unless the message came by AMQP and is as it came. */
bool hf_amqp_wire_of(const hf_message *message, hf_amqp_wire *wire);

/* JMS's annotations, and their values. */

#define HF_JMS_TYPE "x-opt-jms-msg-type"
#define HF_JMS_DESTINATION "x-opt-jms-dest"
#define HF_JMS_REPLY_TO "x-opt-jms-reply-to"

typedef enum {
    HF_JMS_UNTYPED = -1,
    HF_JMS_PLAIN,
    HF_JMS_OBJECT,
    HF_JMS_MAP,
    HF_JMS_BYTES,
    HF_JMS_STREAM,
    HF_JMS_TEXT
} hf_jms_type;

enum { HF_JMS_TOPIC = 1, HF_JMS_TEMPORARY = 2 }; /* The bits of a destination's kind. */

/* Bodies: message_body.c. */

/* Sets the kind and the body of message, whose content type is set, and returns the framing. */
hf_bytes hf_amqp_read_body(hf_amqp_codec *codec, const hf_sections *sections, hf_jms_type type,
                           hf_message *message);
/* Each appends to head what stands before the body, and returns what is left of the body. */
hf_bytes hf_amqp_restore_body(GString *head, hf_bytes framing, hf_bytes body);
hf_bytes hf_amqp_frame_body(GString *head, hf_body_kind kind, hf_bytes body);

/* Ids: message_ids.c. */

enum { HF_UUID_TEXT_LENGTH = 36 };

void hf_amqp_spell_uuid(hf_bytes uuid, char out[HF_UUID_TEXT_LENGTH]);
/* An id as Qpid JMS shows it, which borrows from id or from space. Absent for a type that is no
 * id's. A long one may be cut, at more than HF_MAX_HEADER_BYTES. */
hf_bytes hf_amqp_spell_id(hf_term id, bool is_message_id, GString *space);
/* The reverse. Empty text is a null. */
void hf_amqp_put_id(GString *out, hf_bytes text);

/* Application properties: message_properties.c. */

#define HF_GROUP_SEQUENCE_PROPERTY "JMSXGroupSeq"

/* Adds those of map that JMS can show to the core's list. True if map has error context, which
 * only the broker may write, and which is left out. */
bool hf_amqp_read_properties(hf_term map, GString *properties);
/* Appends the section, with the entries of map but for error context. If queued is not NULL, that
 * of its own follows. */
void hf_amqp_copy_properties(GString *out, hf_term map, const hf_queued *queued);
/* Appends the section for a message of another dialect, unless it would be empty. */
void hf_amqp_put_properties(GString *out, const hf_queued *queued);

static inline bool hf_amqp_has_failed(const hf_queued *queued)
{
    return queued->retries > 0 || queued->attempt_count > 0 || queued->origin;
}

/* Whatever the width, signedness or meaning of its type. */
int64_t hf_amqp_integer_or(hf_term term, int64_t otherwise);
