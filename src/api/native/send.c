/* send.c: one message, as raw bytes with headers, to a queue, a topic or a store. A send is the
 * broker's hottest path: unless the message has properties or items, it allocates nothing. */
#include "api/native/handlers.h"

#include "api/native/headers.h"
#include "api/native/outlet.h"
#include "api/native/request.h"
#include "api/native/writer.h"
#include "core/store.h"

static void confirm(hf_call *call, hf_outlet outlet, const hf_outgoing *sent)
{
    char text[sizeof "{\"id\":\"\",\"copies\":,\"duplicate\":true}" + (size_t)2 * HF_MAX_DIGITS];
    char *end = stpcpy(hf_put_digits(stpcpy(text, "{\"id\":\""), sent->id), "\"");
    if (!outlet.queue)
        end = hf_put_digits(stpcpy(end, ",\"copies\":"), sent->copies);
    end = sent->duplicate ? stpcpy(end, ",\"duplicate\":true}") : stpcpy(end, "}");
    hf_reply(call, sent->duplicate ? 200 : 201, "application/json",
             (hf_bytes){text, (size_t)(end - text)});
}

bool hf_native_send(hf_call *call, hf_err *err)
{
    hf_outgoing outgoing;
    g_autoptr(GString) space = NULL;
    hf_outlet outlet;
    if (!hf_outlet_find(call, &outlet, err) ||
        !hf_native_read_outgoing(call, &outgoing, &space, err) ||
        !hf_outlet_send(call, outlet, &outgoing, 1, err))
        return false;
    confirm(call, outlet, &outgoing);
    return true;
}

static bool write_entry(hf_call *call, hf_store_writing *writing, hf_err *err)
{
    g_autoptr(GString) space = NULL;
    if (!hf_native_read_outgoing(call, &writing->outgoing, &space, err) ||
        !hf_store_write(hf_call_tenant(call), hf_call_parameter(call, "store"), writing,
                        hf_call_actor(call), err))
        return false;
    g_autoptr(GString) out = g_string_new("{");
    hf_write_id(out, "id", writing->outgoing.id);
    hf_write_string(out, "key", writing->key);
    hf_write_reply(call, writing->replaced ? 200 : 201, out);
    return true;
}

bool hf_native_put_entry(hf_call *call, hf_err *err)
{
    hf_store_writing writing = {.key = hf_call_parameter(call, "key")};
    return hf_native_query_flag(call, "overwrite", &writing.overwrite, err) &&
           (!writing.overwrite || hf_native_needs(call, HF_ROLE_DELETE, "'overwrite'", err)) &&
           write_entry(call, &writing, err);
}

bool hf_native_add_entry(hf_call *call, hf_err *err)
{
    g_autofree char *key = g_uuid_string_random();
    return write_entry(call, &(hf_store_writing){.key = hf_text(key)}, err);
}
