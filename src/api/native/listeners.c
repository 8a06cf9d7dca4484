/* listeners.c: the listeners of a tenant. Their fields are checked where they are kept, in push. */
#include "api/native/handlers.h"

#include "api/native/listing.h"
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

/* An item is the listener's name. */
static const void *next_listener(const hf_call *call, GString *position)
{
    const char *name = hf_listener_next(hf_call_tenant(call), position->str);
    return name ? g_string_assign(position, name)->str : NULL;
}

static bool is_within_reach(const hf_call *call, const void *name)
{
    hf_err untold;
    return hf_listener_get(hf_call_push(call), hf_call_tenant(call), hf_text(name),
                           hf_call_actor(call), &untold);
}

static size_t write_listener(GString *out, const hf_call *call, const void *name)
{
    enum { DESCRIBING_WORK = 4 }; /* It builds a document, which most items need not. */
    hf_err untold;
    g_autoptr(json_object) listener = describe(call, hf_text(name), &untold);
    hf_write_raw(out, NULL, hf_json_text(listener));
    return DESCRIBING_WORK;
}

bool hf_native_list_listeners(hf_call *call, hf_err *err)
{
    static const hf_listing_form form = {"listeners", next_listener, is_within_reach,
                                         write_listener};
    return hf_native_reply_listing(call, &form, err);
}
