#include "api/oracle/dialect.h"
#include "base/text.h"

#define PREFIX "X-OC-"

#define AS_ROW(parameter, query, header) {{query, sizeof(query) - 1}, {header, sizeof(header) - 1}},
static const struct {
    hf_bytes query, header;
} names[HF_OP_COUNT] = {HF_ORACLE_PARAMETERS(AS_ROW)};

static void collect_header(hf_oracle_request *request, hf_field header)
{
    if (header.name.size <= strlen(PREFIX) ||
        !hf_begins_ignoring_case(header.name, HF_LITERAL(PREFIX)))
        return;
    hf_bytes name = hf_after(header.name, strlen(PREFIX));
    for (size_t i = 0; i < HF_OP_COUNT; i++) {
        if (hf_equal_ignoring_case(name, names[i].header)) {
            request->given[i] = header.value;
            return;
        }
    }
    request->has_other_headers = true;
}

static void collect_query(hf_oracle_request *request, hf_field query)
{
    for (size_t i = 0; i < HF_OP_COUNT && query.name.size > 0; i++)
        if (hf_bytes_equal(query.name, names[i].query))
            request->given[i] = query.value;
}

/* Backwards, so that of two the first wins. */
void hf_oracle_collect_parameters(hf_oracle_request *request)
{
    size_t count = 0;
    const hf_field *headers = hf_call_headers(request->call, &count);
    while (count > 0)
        collect_header(request, headers[--count]);
    const hf_field *queries = hf_call_queries(request->call, &count);
    while (count > 0)
        collect_query(request, queries[--count]);
}

static const char *name_of(hf_oracle_parameter parameter)
{
    return names[parameter].query.size > 0 ? names[parameter].query.data
                                           : names[parameter].header.data;
}

bool hf_oracle_require(hf_oracle_request *request, hf_oracle_parameter parameter)
{
    return request->given[parameter].size > 0 ||
           hf_oracle_fail(request, HF_OC_MISSING_PARAMETER,
                          "this needs the parameter '%s', or the header " PREFIX "%s",
                          names[parameter].query.data, names[parameter].header.data);
}

bool hf_oracle_get_choice(hf_oracle_request *request, hf_oracle_parameter parameter,
                          const char *const *choices, int *value)
{
    hf_bytes given = request->given[parameter];
    if (!given.data)
        return true;
    int choice = hf_choice_of(given, choices);
    if (choice >= 0) {
        *value = choice;
        return true;
    }
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    return hf_oracle_fail(request, HF_OC_BAD_PARAMETER, "%s must be one of %s, not '%.*s'",
                          name_of(parameter), all, HF_SHOW(given));
}

bool hf_oracle_get_flag(hf_oracle_request *request, hf_oracle_parameter parameter, bool *value)
{
    static const char *const flags[] = {"false", "true", NULL};
    int flag = *value;
    if (!hf_oracle_get_choice(request, parameter, flags, &flag))
        return false;
    *value = flag;
    return true;
}

bool hf_oracle_get_integer(hf_oracle_request *request, hf_oracle_parameter parameter, int64_t min,
                           int64_t max, int64_t *value)
{
    return !request->given[parameter].data ||
           hf_parse_integer(request->given[parameter], name_of(parameter), min, max, value,
                            &request->err);
}

bool hf_oracle_get_duration(hf_oracle_request *request, hf_oracle_parameter parameter, int64_t min,
                            int64_t max, hf_oracle_key too_large, int64_t *value)
{
    if (hf_oracle_get_integer(request, parameter, min, max, value))
        return true;
    int64_t larger = 0;
    if (hf_parse_integer(request->given[parameter], "", max, INT64_MAX, &larger, &(hf_err){0}))
        request->key = too_large;
    return false;
}

const char *hf_oracle_collection(hf_kind kind, bool temporary)
{
    if (kind == HF_TOPIC)
        return temporary ? "temporaryTopics" : "topics";
    return temporary ? "temporaryQueues" : "queues";
}

/* What follows /collection/ in text; absent if it begins otherwise. */
static hf_bytes member_of(hf_bytes text, hf_bytes collection)
{
    bool matches = text.size > collection.size + 2 && text.data[0] == '/' &&
                   hf_has_prefix(hf_after(text, 1), collection) &&
                   text.data[collection.size + 1] == '/';
    return matches ? hf_after(text, collection.size + 2) : (hf_bytes){0};
}

bool hf_oracle_get_destination(hf_oracle_request *request, hf_oracle_parameter parameter,
                               hf_destination *value)
{
    hf_bytes given = request->given[parameter];
    if (!given.data)
        return true;
    for (int form = 0; form < 4; form++) {
        hf_kind kind = form % 2 ? HF_TOPIC : HF_QUEUE;
        bool temporary = form >= 2;
        hf_bytes name = member_of(given, hf_text(hf_oracle_collection(kind, temporary)));
        if (!name.data)
            continue;
        if (!hf_check_destination_name(kind, name, &request->err))
            return hf_wrap(&request->err, "%s", name_of(parameter));
        if (hf_is_temporary(name) != temporary)
            return hf_oracle_fail(request, HF_OC_NO_DESTINATION_PARAMETER, "there is no %.*s",
                                  HF_SHOW(given));
        *value = (hf_destination){kind, name};
        return true;
    }
    return hf_oracle_fail(request, HF_OC_BAD_PARAMETER,
                          "%s must be /queues/NAME, /topics/NAME, /temporaryQueues/NAME or "
                          "/temporaryTopics/NAME, not '%.*s'",
                          name_of(parameter), HF_SHOW(given));
}

hf_bytes hf_oracle_show_destination(hf_destination destination, hf_oracle_destination_text *space)
{
    const char *collection =
        hf_oracle_collection(destination.kind, hf_is_temporary(destination.name));
    char *end = stpcpy(stpcpy(stpcpy(space->text, "/"), collection), "/");
    end = mempcpy(end, destination.name.data, MIN(destination.name.size, HF_MAX_HEADER_BYTES));
    return (hf_bytes){space->text, (size_t)(end - space->text)};
}

hf_queue *hf_oracle_find(hf_oracle_request *request, hf_destination destination,
                         hf_oracle_key missing)
{
    if (!hf_is_temporary(destination.name) &&
        !hf_user_may(hf_call_user(request->call), 0, destination.name, &request->err))
        return NULL;
    hf_queue *found = hf_tenant_find(hf_call_tenant(request->call), destination.kind,
                                     destination.name, &request->err);
    if (!found && request->err.code == hf_kind_missing(destination.kind))
        request->key = missing;
    return found;
}
