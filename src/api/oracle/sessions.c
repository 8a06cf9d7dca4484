/* sessions.c: connections and their sessions. */
#include "api/oracle/handlers.h"
#include "api/oracle/objects.h"

const char *const hf_oracle_ack_modes[] = {
    [HF_ACK_AUTO] = "auto", [HF_ACK_DUPS_OK] = "dups_ok", [HF_ACK_CLIENT] = "client", NULL};

static bool set_client_id(hf_oracle_request *request, hf_connection *connection)
{
    hf_bytes id = request->given[HF_OP_CLIENT_ID];
    return !id.data || hf_connection_set_client_id(connection, id, &request->err) ||
           hf_oracle_blame_if(request, HF_E_CONFLICT, HF_OC_CLIENT_ID_UNSETTABLE) ||
           hf_oracle_blame_if(request, HF_E_IN_USE, HF_OC_CLIENT_ID_FAILURE);
}

static bool apply_parameters(hf_oracle_request *request, hf_oracle_object *object)
{
    enum { NONE = -1, START, STOP };
    static const char *const actions[] = {"start", "stop", NULL};
    int action = NONE;
    if (!hf_oracle_get_choice(request, HF_OP_ACTION, actions, &action) ||
        !set_client_id(request, object->connection.core))
        return false;
    if (action == STOP)
        hf_oracle_interrupt(object);
    if (action != NONE)
        hf_connection_set_started(object->connection.core, action == START);
    return true;
}

static bool open_connection(hf_oracle_request *request, hf_oracle_object *object)
{
    const hf_oracle_context *context = request->context;
    object->connection.peer = g_strdup(hf_call_peer(request->call));
    object->connection.actor =
        hf_user_as_actor(context->user, hf_call_actor(request->call)->via, object->connection.peer);
    object->connection.core =
        hf_connection_open(context->tenant, &object->connection.actor.actor, NULL, &request->err);
    return object->connection.core ||
           hf_oracle_blame_if(request, HF_E_QUOTA, HF_OC_MAX_CONNECTIONS);
}

bool hf_oracle_put_connection(hf_oracle_request *request)
{
    hf_oracle_object *object = hf_oracle_add(request, HF_SORT_CONNECTION, NULL);
    if (!object)
        return false;
    if (!open_connection(request, object) || !apply_parameters(request, object)) {
        hf_oracle_close(object, HF_CLOSED);
        return false;
    }
    hf_oracle_context_touch(request->context);
    return hf_oracle_reply_empty(request, 201);
}

bool hf_oracle_update_connection(hf_oracle_request *request)
{
    hf_oracle_object *object = hf_oracle_named(request, HF_SORT_CONNECTION);
    return object && apply_parameters(request, object) && hf_oracle_reply_empty(request, 200);
}

bool hf_oracle_put_session(hf_oracle_request *request)
{
    bool transacted = false;
    int mode = HF_ACK_AUTO;
    hf_oracle_object *parent = NULL;
    hf_oracle_object *object = NULL;
    if (!hf_oracle_get_flag(request, HF_OP_TRANSACTED, &transacted) ||
        (!transacted &&
         !hf_oracle_get_choice(request, HF_OP_ACK_MODE, hf_oracle_ack_modes, &mode)) ||
        !(parent = hf_oracle_given(request, HF_SORT_CONNECTION, HF_OC_NO_CONNECTION_PARAMETER)) ||
        !(object = hf_oracle_add(request, HF_SORT_SESSION, parent)))
        return false;
    object->session.mode = transacted ? HF_ACK_TRANSACTED : (hf_ack_mode)mode;
    object->session.core =
        hf_session_open(parent->connection.core, object->session.mode, &request->err);
    if (object->session.core)
        return hf_oracle_reply_empty(request, 201);
    hf_oracle_close(object, HF_CLOSED);
    return false;
}

static bool commit(hf_oracle_request *request, hf_transaction *transaction)
{
    return hf_transaction_commit(transaction, &request->err) ||
           (request->err.code != HF_E_AGAIN && hf_oracle_blame(request, HF_OC_ROLLED_BACK));
}

static bool act_on_session(hf_oracle_request *request, hf_session *session)
{
    enum { ACKNOWLEDGE, COMMIT, ROLLBACK, RECOVER };
    static const char *const actions[] = {"acknowledge", "commit", "rollback", "recover", NULL};
    int action = ACKNOWLEDGE;
    if (!hf_oracle_require(request, HF_OP_ACTION) ||
        !hf_oracle_get_choice(request, HF_OP_ACTION, actions, &action))
        return false;
    hf_transaction *transaction = hf_session_transaction(session);
    switch (action) {
    case ACKNOWLEDGE:
        return hf_session_acknowledge(session, &request->err);
    case COMMIT:
        return !transaction || commit(request, transaction);
    case ROLLBACK:
        if (transaction)
            hf_transaction_rollback(transaction);
        return true;
    default:
        hf_session_recover(session);
        return !transaction || hf_oracle_fail(request, HF_OC_ILLEGAL_STATE,
                                              "a transacted session has rollback, not recover");
    }
}

bool hf_oracle_change_session(hf_oracle_request *request)
{
    hf_oracle_object *object = hf_oracle_named(request, HF_SORT_SESSION);
    return object && act_on_session(request, object->session.core) &&
           hf_oracle_reply_empty(request, 200);
}
