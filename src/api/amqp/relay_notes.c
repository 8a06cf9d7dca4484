#include "api/amqp/link.h"
#include "api/amqp/relay.h"
#include "base/codec.h"

enum { KIND_OFFSET = 7 };

void hf_amqp_append_note(GString *out, hf_amqp_note note, uint64_t number)
{
    char frame[HF_AMQP_NOTE_BYTES] = {[3] = HF_AMQP_NOTE_BYTES,
                                      [4] = HF_AMQP_NOTE_BYTES / 4,
                                      [HF_AMQP_TYPE_OFFSET] = (char)HF_AMQP_NOTE_TYPE,
                                      [KIND_OFFSET] = (char)note};
    hf_store_u64(frame + HF_AMQP_HEADER_BYTES, number);
    hf_append(out, (hf_bytes){frame, sizeof frame});
}

void hf_amqp_ask_relay(hf_amqp_connection *connection)
{
    if (connection->relay.node && !connection->relay.asked)
        hf_amqp_append_note(connection->output.bytes, HF_AMQP_NOTE_ASK, 0);
    connection->relay.asked = true;
}

void hf_amqp_take_note(hf_amqp_connection *connection, hf_bytes frame)
{
    if (!connection->relay.node || frame.size != HF_AMQP_NOTE_BYTES ||
        (uint8_t)frame.data[HF_AMQP_TYPE_OFFSET] != HF_AMQP_NOTE_TYPE)
        return;
    if (frame.data[KIND_OFFSET] == HF_AMQP_NOTE_PASSED) {
        connection->relay.passed = hf_load_u64(frame.data + HF_AMQP_HEADER_BYTES);
        hf_amqp_deliveries_written(connection);
    } else if (frame.data[KIND_OFFSET] == HF_AMQP_NOTE_DISMISS) {
        hf_amqp_fail(connection, HF_DISMISSED, HF_AMQP_FORCED, "the server is stopping");
    }
}

bool hf_amqp_has_lost_relay(const hf_amqp_connection *connection)
{
    return connection->relay.node &&
           !hf_cluster_node(connection->server->conf.tunnels->cluster, connection->relay.node);
}
