#include "api/native/settle.h"

#include "api/native/handlers.h"
#include "api/native/message.h"
#include "api/native/request.h"
#include "api/native/writer.h"

static bool read_receipt(json_object *json, hf_receipt *receipt, hf_err *err)
{
    if (!json_object_is_type(json, json_type_string))
        return hf_fail(err, HF_E_INVALID, "a receipt must be a string");
    return hf_receipt_parse(hf_json_bytes(json), receipt, err);
}

bool hf_receipt_list_read(hf_receipt_list *list, json_object *request, const char *name,
                          hf_err *err)
{
    json_object *array = NULL;
    if (!hf_json_get_array(request, name, &array, err))
        return false;
    size_t count = array ? json_object_array_length(array) : 0;
    if (count > HF_MAX_RECEIPTS)
        return hf_fail(err, HF_E_TOO_LARGE, "'%s' holds at most %d receipts, not %zu", name,
                       HF_MAX_RECEIPTS, count);
    *list = (hf_receipt_list){.given = array != NULL,
                              .count = count,
                              .receipts = g_new(hf_receipt, count),
                              .stale = g_new0(bool, count)};
    for (size_t i = 0; i < count; i++) {
        if (!read_receipt(json_object_array_get_idx(array, i), &list->receipts[i], err))
            return hf_wrap(err, "%s[%zu]", name, i);
    }
    return true;
}

size_t hf_receipt_list_write_stale(const hf_receipt_list *list, GString *out)
{
    size_t count = 0;
    hf_write_open(out, "stale", '[');
    for (size_t i = 0; i < list->count; i++) {
        if (list->stale[i]) {
            hf_native_write_receipt(out, NULL, list->receipts[i]);
            count++;
        }
    }
    hf_write_close(out, ']');
    return count;
}

void hf_receipt_list_clear(hf_receipt_list *list)
{
    g_free(list->receipts);
    g_free(list->stale);
}

/* Reads the fields of every outcome: a route has already refused those that are not its own. */
static bool read_verdict(json_object *request, hf_verdict *verdict, hf_err *err)
{
    verdict->has_delay = json_object_object_get(request, "delayMs") != NULL;
    return hf_json_get_string(request, "error", &verdict->error, err) &&
           hf_json_get_bool(request, "permanent", &verdict->permanent, err) &&
           hf_json_get_integer(request, "delayMs", 0, HF_MAX_DURATION_MS, &verdict->delay_ms,
                               err) &&
           hf_json_get_integer(request, "leaseMs", 1, HF_MAX_LEASE_MS, &verdict->lease_ms, err);
}

static void confirm(hf_call *call, const hf_receipt_list *list)
{
    g_autoptr(GString) out = g_string_new("{");
    size_t stale = hf_receipt_list_write_stale(list, out);
    hf_write_integer(out, "count", (int64_t)(list->count - stale));
    hf_write_reply(call, 200, out);
}

static bool settle(hf_call *call, hf_outcome outcome, const char *const *fields, hf_err *err)
{
    hf_queue *queue = hf_call_queue(call, err);
    if (!queue)
        return false;
    g_autoptr(json_object) request = hf_native_read_body(call, fields, err);
    hf_verdict verdict = {.outcome = outcome};
    if (!request || !read_verdict(request, &verdict, err))
        return false;
    if (!json_object_object_get(request, "receipts"))
        return hf_fail(err, HF_E_INVALID, "'receipts' is required");

    hf_receipt_list list = {0};
    bool settled = hf_receipt_list_read(&list, request, "receipts", err) &&
                   hf_settle(queue, &verdict, list.receipts, list.count, list.stale, err);
    if (settled)
        confirm(call, &list);
    hf_receipt_list_clear(&list);
    return settled;
}

bool hf_native_ack(hf_call *call, hf_err *err)
{
    return settle(call, HF_ACK, HF_NAMES("receipts"), err);
}

bool hf_native_nack(hf_call *call, hf_err *err)
{
    return settle(call, HF_NACK, HF_NAMES("receipts", "error", "permanent", "delayMs"), err);
}

bool hf_native_extend(hf_call *call, hf_err *err)
{
    return settle(call, HF_EXTEND, HF_NAMES("receipts", "leaseMs"), err);
}
