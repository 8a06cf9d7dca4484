#include "api/amqp/message_parts.h"

enum { KEPT_BUFFER_BYTES = 1024 * 1024 };

hf_amqp_codec *hf_amqp_codec_new(void)
{
    hf_amqp_codec *codec = g_new(hf_amqp_codec, 1);
    *codec = (hf_amqp_codec){g_string_new(NULL), g_string_new(NULL), g_string_new(NULL),
                             g_string_new(NULL), g_string_new(NULL), g_string_new(NULL),
                             g_string_new(NULL), g_string_new(NULL)};
    return codec;
}

void hf_amqp_codec_free(hf_amqp_codec *codec)
{
    if (!codec)
        return;
    g_string_free(codec->message_id, true);
    g_string_free(codec->correlation_id, true);
    g_string_free(codec->properties, true);
    g_string_free(codec->cleaned, true);
    g_string_free(codec->framing, true);
    g_string_free(codec->joined, true);
    g_string_free(codec->wire, true);
    g_string_free(codec->head, true);
    g_free(codec);
}

GString *hf_amqp_reuse(GString **buffer)
{
    if ((*buffer)->allocated_len > KEPT_BUFFER_BYTES) {
        g_string_free(*buffer, true);
        *buffer = g_string_new(NULL);
    }
    (*buffer)->len = 0;
    return *buffer;
}

hf_destination hf_amqp_destination(hf_bytes address, hf_kind kind)
{
    const hf_bytes queues = HF_LITERAL("/queues/");
    const hf_bytes topics = HF_LITERAL("/topics/");
    if (hf_has_prefix(address, queues))
        return (hf_destination){HF_QUEUE, hf_after(address, queues.size)};
    if (hf_has_prefix(address, topics))
        return (hf_destination){HF_TOPIC, hf_after(address, topics.size)};
    return (hf_destination){kind, address};
}
