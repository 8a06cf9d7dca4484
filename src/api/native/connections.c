/* connections.c: the JMS clients that are connected to a tenant. They name users and addresses, so
 * they are only for an admin who may see the users. */
#include "api/native/handlers.h"

#include "api/native/listing.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "core/connection.h"

#include <inttypes.h>

enum { MAX_SHOWN_QUEUES = 100 };

static const void *next_connection(const hf_call *call, GString *position)
{
    const hf_connection *next =
        hf_connection_next(hf_call_tenant(call), g_ascii_strtoull(position->str, NULL, 10));
    if (next)
        g_string_printf(position, "%" PRIu64, hf_connection_describe(next).id);
    return next;
}

static size_t write_connection(GString *out, G_GNUC_UNUSED const hf_call *call, const void *item)
{
    hf_connection_info info = hf_connection_describe(item);
    hf_write_open(out, NULL, '{');
    hf_write_id(out, "id", info.id);
    if (info.actor) {
        hf_write_optional_string(out, "user", hf_text(info.actor->user));
        hf_write_optional_string(out, "via", hf_text(info.actor->via));
        hf_write_optional_string(out, "peer", hf_text(info.actor->peer));
    }
    hf_write_optional_string(out, "clientId", hf_text(info.client_id));
    hf_write_bool(out, "started", info.started);
    hf_write_integer(out, "openedAt", info.opened_ms);
    hf_write_integer(out, "sessions", (int64_t)info.sessions);
    hf_write_integer(out, "consumers", (int64_t)info.consumers);
    hf_write_integer(out, "unsettled", (int64_t)info.unsettled);
    hf_write_optional_integer(out, "oldestUnsettledAt", info.oldest_unsettled_ms);
    hf_write_integer(out, "sent", (int64_t)info.sent);
    hf_write_integer(out, "delivered", (int64_t)info.delivered);

    g_autoptr(GPtrArray) queues = hf_connection_queues(item);
    hf_write_open(out, "queues", '[');
    for (guint i = 0; i < MIN(queues->len, (guint)MAX_SHOWN_QUEUES); i++)
        hf_write_string(out, NULL, hf_text(queues->pdata[i]));
    hf_write_close(out, ']');
    hf_write_close(out, '}');
    return info.sessions + info.consumers;
}

static bool check_rights(const hf_call *call, hf_err *err)
{
    return hf_user_may_manage(hf_call_user(call), hf_tenant_name(hf_call_tenant(call)), err) ||
           hf_wrap(err, "connections name users");
}

bool hf_native_list_connections(hf_call *call, hf_err *err)
{
    static const hf_listing_form form = {"connections", next_connection, .write = write_connection};
    return check_rights(call, err) && hf_native_reply_listing(call, &form, err);
}

bool hf_native_end_connection(hf_call *call, hf_err *err)
{
    int64_t id = 0;
    if (!check_rights(call, err) ||
        !hf_parse_integer(hf_call_parameter(call, "id"), "a connection's id", 0, INT64_MAX, &id,
                          err) ||
        !hf_connection_end(hf_call_tenant(call), (uint64_t)id, hf_call_actor(call), err))
        return false;
    hf_reply(call, 204, NULL, (hf_bytes){0});
    return true;
}
