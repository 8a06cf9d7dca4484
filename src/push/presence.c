/* An exclusive listener is a client like any other: it has a connection, and so counts against the
 * tenant's quota and keeps others from its subscription's client id. */
#include "push/state.h"

static hf_bytes client_id_of(const hf_listener_definition *definition)
{
    return definition->source.subscription.client_id;
}

static hf_connection *open_connection(hf_tenant *tenant, const hf_listener_definition *definition,
                                      const hf_actor *actor, hf_task *on_broken, hf_err *err)
{
    hf_bytes client_id = client_id_of(definition);
    hf_connection *connection = hf_connection_open(tenant, actor, on_broken, err);
    if (connection && client_id.size > 0 &&
        !hf_connection_set_client_id(connection, client_id, err)) {
        hf_connection_close(connection, HF_CLOSED);
        return NULL;
    }
    return connection;
}

bool hf_listener_connect(hf_listener *listener, hf_err *err)
{
    hf_err broken;
    if (!listener->definition->exclusive ||
        (listener->connection && hf_connection_check(listener->connection, &broken)))
        return true;
    hf_listener_disconnect(listener);
    listener->actor = (hf_actor){.user = listener->definition->name, .via = "listener", .peer = ""};
    listener->connection = open_connection(listener->tenant, listener->definition, &listener->actor,
                                           &listener->alarm, err);
    if (listener->connection)
        hf_connection_set_started(listener->connection, true);
    return listener->connection != NULL;
}

void hf_listener_disconnect(hf_listener *listener)
{
    if (listener->connection)
        hf_connection_close(g_steal_pointer(&listener->connection), HF_CLOSED);
}

bool hf_listener_check_connection(hf_tenant *tenant, const hf_listener_definition *definition,
                                  const hf_listener *old, hf_err *err)
{
    static const hf_actor anyone = {.user = "", .via = "listener", .peer = ""};
    bool frees_one = old && old->connection;
    if (!definition->exclusive || !definition->enabled ||
        (frees_one && hf_bytes_equal(client_id_of(old->definition), client_id_of(definition))))
        return true;
    hf_connection *trial = open_connection(tenant, definition, &anyone, NULL, err);
    if (trial)
        hf_connection_close(trial, HF_CLOSED);
    return trial || (frees_one && err->code == HF_E_QUOTA);
}
