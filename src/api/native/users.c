/* users.c: the users of a tenant. */
#include "api/native/handlers.h"

#include "api/handler.h"
#include "api/native/request.h"
#include "api/native/writer.h"

static const char *tenant_of(const hf_call *call)
{
    return hf_tenant_name(hf_call_tenant(call));
}

bool hf_native_get_me(hf_call *call, G_GNUC_UNUSED hf_err *err)
{
    hf_reply_json(call, 200, hf_user_to_json(hf_call_user(call)));
    return true;
}

bool hf_native_list_users(hf_call *call, hf_err *err)
{
    if (!hf_user_may_manage(hf_call_user(call), tenant_of(call), err))
        return false;
    size_t limit = 0;
    g_autofree char *cursor = hf_native_query_text(call, "cursor", err);
    if (!cursor || !hf_native_read_limit(call, &limit, err))
        return false;

    g_autoptr(GPtrArray) users = hf_access_list_users(hf_call_access(call), tenant_of(call));
    size_t first = 0;
    while (first < users->len && strcmp(hf_user_name(users->pdata[first]), cursor) <= 0)
        first++;
    size_t end = MIN(first + limit, users->len);

    g_autoptr(GString) out = g_string_new("{\"users\":[");
    for (size_t i = first; i < end; i++) {
        g_autoptr(json_object) user = hf_user_to_json(users->pdata[i]);
        hf_write_raw(out, NULL, hf_json_text(user));
    }
    hf_write_page_end(out, end < users->len ? hf_user_name(users->pdata[end - 1]) : NULL);
    hf_write_reply(call, 200, out);
    return true;
}

bool hf_native_get_user(hf_call *call, hf_err *err)
{
    if (!hf_user_may_manage(hf_call_user(call), tenant_of(call), err))
        return false;
    g_autoptr(hf_user) user = hf_access_find_user(hf_call_access(call), tenant_of(call),
                                                  hf_call_parameter(call, "name"), err);
    if (!user)
        return false;
    hf_reply_json(call, 200, hf_user_to_json(user));
    return true;
}

bool hf_native_delete_user(hf_call *call, hf_err *err)
{
    if (!hf_access_remove_user(hf_call_access(call), hf_call_user(call), hf_call_actor(call),
                               tenant_of(call), hf_call_parameter(call, "name"), err))
        return false;
    hf_reply(call, 204, NULL, (hf_bytes){0});
    return true;
}

typedef struct {
    hf_access_op op;
    hf_call *call;
    json_object *fields;
} putting;

static void put_done(hf_access_op *op, hf_user *user, const hf_err *failure)
{
    hf_call *call = HF_OWNER(op, putting, op)->call;
    if (failure)
        hf_refuse(call, failure);
    else
        hf_reply_json(call, op->created ? 201 : 200, hf_user_to_json(user));
}

static void put_ended(void *state, G_GNUC_UNUSED hf_reply_fate fate)
{
    putting *self = state;
    hf_access_cancel(&self->op);
    json_object_put(self->fields);
    g_free(self);
}

/* The tenant that the field `tenant` names, or else the call's. */
static hf_tenant *choose_tenant(const hf_call *call, json_object *fields, hf_err *err)
{
    hf_bytes name = {0};
    if (!hf_json_get_string(fields, "tenant", &name, err))
        return NULL;
    if (!name.data || hf_bytes_equal(name, hf_text(tenant_of(call))))
        return hf_call_tenant(call);
    if (hf_call_header(call, HF_TENANT_HEADER).size == 0)
        return hf_call_find_tenant(call, name, err);
    hf_err_set(err, HF_E_INVALID, "'tenant' and " HF_TENANT_HEADER " differ");
    return NULL;
}

bool hf_native_put_user(hf_call *call, hf_err *err)
{
    static const hf_call_hooks hooks = {.ended = put_ended};
    g_autoptr(json_object) fields =
        hf_native_read_body(call, HF_NAMES("password", "roles", "destinations", "tenant"), err);
    hf_tenant *tenant = fields ? choose_tenant(call, fields, err) : NULL;
    if (!tenant)
        return false;
    json_object_object_del(fields, "tenant");

    putting *self = g_new(putting, 1);
    *self = (putting){.op = {.done = put_done, .by = hf_call_actor(call)},
                      .call = call,
                      .fields = json_object_get(fields)};
    hf_call_attach(call, &hooks, self);
    hf_access_put_user(hf_call_access(call), hf_call_user(call), hf_tenant_name(tenant),
                       hf_call_parameter(call, "name"), fields, &self->op);
    return true;
}
