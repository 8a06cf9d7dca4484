/* listeners.c: the listeners of a tenant. Their fields are checked where they are kept, in push. */
#include "api/native/handlers.h"

#include "api/native/request.h"
#include "api/native/writer.h"
#include "api/services.h"

static json_object *describe(const hf_call *call, hf_bytes name, hf_err *err)
{
    return hf_listener_describe(hf_call_push(call), hf_call_tenant(call), name, hf_call_actor(call),
                                err);
}

static bool reply_listener(hf_call *call, int status, hf_err *err)
{
    json_object *listener = describe(call, hf_call_parameter(call, "name"), err);
    if (!listener)
        return false;
    hf_reply_json(call, status, listener);
    return true;
}

bool hf_native_get_listener(hf_call *call, hf_err *err)
{
    return reply_listener(call, 200, err);
}

bool hf_native_put_listener(hf_call *call, hf_err *err)
{
    bool created = false;
    g_autoptr(json_object) fields = hf_native_read_body(call, NULL, err);
    return fields &&
           hf_listener_put(hf_call_push(call), hf_call_tenant(call),
                           hf_call_parameter(call, "name"), fields, hf_call_actor(call), &created,
                           err) &&
           reply_listener(call, created ? 201 : 200, err);
}

bool hf_native_patch_listener(hf_call *call, hf_err *err)
{
    g_autoptr(json_object) fields = hf_native_read_body(call, NULL, err);
    return fields &&
           hf_listener_change(hf_call_push(call), hf_call_tenant(call),
                              hf_call_parameter(call, "name"), fields, hf_call_actor(call), err) &&
           reply_listener(call, 200, err);
}

bool hf_native_delete_listener(hf_call *call, hf_err *err)
{
    if (!hf_listener_delete(hf_call_push(call), hf_call_tenant(call),
                            hf_call_parameter(call, "name"), hf_call_actor(call), err))
        return false;
    hf_reply(call, 204, NULL, (hf_bytes){0});
    return true;
}

bool hf_native_list_listeners(hf_call *call, hf_err *err)
{
    size_t room = 0;
    g_autofree char *cursor = hf_native_query_text(call, "cursor", err);
    if (!cursor || !hf_native_read_limit(call, &room, err))
        return false;

    g_autoptr(GString) out = g_string_new("{\"listeners\":[");
    const char *listed = NULL;
    const char *name = cursor;
    while ((name = hf_listener_next(hf_call_tenant(call), name))) {
        g_autoptr(json_object) listener = describe(call, hf_text(name), err);
        if (!listener && err->code != HF_E_NO_LISTENER)
            return false;
        if (!listener)
            continue; /* Beyond the user's reach. */
        if (room-- == 0 || out->len >= HF_PAGE_FULL_BYTES)
            break;
        hf_write_raw(out, NULL, hf_json_text(listener));
        listed = name;
    }
    hf_write_page_end(out, name ? listed : NULL);
    hf_write_reply(call, 200, out);
    return true;
}
