#include "cli/listing.h"

#include "cli/output.h"
#include "cli/values.h"

enum { DEFAULT_LIMIT = 100, LARGEST_PAGE = 1000 };

void hf_limit_declare(hf_options *options)
{
    hf_options_declare(options, &(hf_option){"limit", "N|all", "The most to list (default: 100)"});
}

json_object *hf_fetch_listing(hf_client *client, const hf_listing *listing, int64_t wanted,
                              hf_err *err)
{
    g_autoptr(json_object) rows = json_object_new_array();
    hf_request request = listing->request;
    g_autoptr(json_object) query =
        request.query ? json_object_get(request.query) : json_object_new_object();
    request.method = "GET";
    request.wait_ms = listing->is_search ? HF_LONGEST_SCAN_MS : 0;
    request.query = listing->is_unpaged ? NULL : query;
    while (wanted > 0) {
        json_object_object_add(query, "limit", json_object_new_int64(MIN(wanted, LARGEST_PAGE)));
        g_autoptr(json_object) reply = hf_client_call(client, &request, err);
        json_object *page =
            reply ? hf_reply_member(reply, listing->member, json_type_array, err) : NULL;
        if (!page)
            return NULL;
        for (size_t i = 0; i < json_object_array_length(page); i++, wanted--)
            json_object_array_add(rows, json_object_get(json_object_array_get_idx(page, i)));
        if (hf_value_at(reply, "/omitted"))
            hf_remark("the server left out %s more", hf_text_at(reply, "/omitted"));
        json_object *cursor = json_object_object_get(reply, "cursor");
        if (!cursor)
            break;
        json_object_object_add(query, "cursor", json_object_get(cursor));
    }
    return g_steal_pointer(&rows);
}

static bool print_rows(const hf_invocation *call, const hf_listing *listing, json_object *rows,
                       hf_err *err)
{
    if (call->as_json)
        return hf_print_json(rows, err);
    if (listing->none && json_object_array_length(rows) == 0)
        return hf_say(err, "%s", listing->none);
    return hf_print_table(rows, listing->columns, err);
}

bool hf_print_listing(const hf_invocation *call, const hf_listing *listing, hf_err *err)
{
    int64_t limit = listing->has_limit ? DEFAULT_LIMIT : HF_ALL;
    g_autoptr(json_object) rows = NULL;
    /* One row past the limit tells whether there is more, which a cursor does not. */
    if ((listing->has_limit && !hf_option_count(call->options, "limit", &limit, err)) ||
        !(rows = hf_fetch_listing(call->client, listing, limit + 1, err)))
        return false;

    size_t count = json_object_array_length(rows);
    bool is_cut = count > (size_t)limit;
    if (is_cut)
        json_object_array_del_idx(rows, (size_t)limit, count - (size_t)limit);
    if (!print_rows(call, listing, rows, err))
        return false;
    if (is_cut)
        hf_remark("there are more than these %zu; --limit N or --limit all lists them",
                  (size_t)limit);
    return true;
}
