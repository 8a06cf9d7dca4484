#include "api/oracle/objects.h"

#include "api/oracle/handlers.h"

static const struct {
    const char *noun;
    hf_oracle_key missing, exists;
} sorts[] = {
    [HF_SORT_CONNECTION] = {"connection", HF_OC_NO_CONNECTION, HF_OC_CONNECTION_EXISTS},
    [HF_SORT_SESSION] = {"session", HF_OC_NO_SESSION, HF_OC_SESSION_EXISTS},
    [HF_SORT_PRODUCER] = {"producer", HF_OC_NO_PRODUCER, HF_OC_PRODUCER_EXISTS},
    [HF_SORT_CONSUMER] = {"consumer", HF_OC_NO_CONSUMER, HF_OC_CONSUMER_EXISTS},
    [HF_SORT_BROWSER] = {"queue browser", HF_OC_NO_BROWSER, HF_OC_BROWSER_EXISTS},
};

static guint hash_object(const void *key)
{
    const hf_oracle_object *object = key;
    guint hash = object->sort;
    for (size_t i = 0; i < object->name.size; i++)
        hash = hash * 33 + (uint8_t)object->name.data[i];
    return hash;
}

static gboolean is_same_object(const void *a, const void *b)
{
    const hf_oracle_object *first = a;
    const hf_oracle_object *second = b;
    return first->sort == second->sort && hf_bytes_equal(first->name, second->name);
}

static hf_oracle_object *look_up(const hf_oracle_context *context, hf_oracle_sort sort,
                                 hf_bytes name)
{
    hf_oracle_object key = {.sort = sort, .name = name};
    return context->objects ? g_hash_table_lookup(context->objects, &key) : NULL;
}

static hf_oracle_object *find(hf_oracle_request *request, hf_oracle_sort sort, hf_bytes name,
                              hf_oracle_key missing)
{
    hf_oracle_object *found = look_up(request->context, sort, name);
    if (!found)
        (void)hf_oracle_fail(request, missing, "this messaging context has no %s '%.*s'%s",
                             sorts[sort].noun, HF_SHOW(name),
                             request->context->has_returned
                                 ? ""
                                 : "; it is new, because the cookie JSESSIONID was missing or its "
                                   "context has ended");
    return found;
}

bool hf_oracle_check_unbroken(hf_oracle_request *request, const hf_oracle_object *object)
{
    while (object->parent)
        object = object->parent;
    if (hf_connection_check(object->connection.core, &request->err))
        return true;
    hf_err_prefix(&request->err, "connection '%.*s' is broken; delete it and make another",
                  HF_SHOW(object->name));
    return hf_oracle_blame(request, HF_OC_CONNECTION_INTERRUPTED);
}

hf_oracle_object *hf_oracle_named(hf_oracle_request *request, hf_oracle_sort sort)
{
    hf_oracle_object *found =
        find(request, sort, hf_call_parameter(request->call, "name"), sorts[sort].missing);
    return found && hf_oracle_check_unbroken(request, found) ? found : NULL;
}

hf_oracle_object *hf_oracle_given(hf_oracle_request *request, hf_oracle_sort sort,
                                  hf_oracle_key missing)
{
    hf_oracle_parameter parameter = sort == HF_SORT_SESSION ? HF_OP_SESSION : HF_OP_CONNECTION;
    if (!hf_oracle_require(request, parameter))
        return NULL;
    hf_oracle_object *found = find(request, sort, request->given[parameter], missing);
    return found && hf_oracle_check_unbroken(request, found) ? found : NULL;
}

/* Adding. */

hf_bytes hf_oracle_copy(hf_bytes text)
{
    return text.size > 0 ? (hf_bytes){g_memdup2(text.data, text.size), text.size} : (hf_bytes){0};
}

static GQueue *siblings_of(hf_oracle_object *object)
{
    return object->parent ? &object->parent->children : &object->context->connections;
}

static bool may_add(hf_oracle_request *request, hf_oracle_sort sort, hf_bytes name)
{
    const hf_oracle_context *context = request->context;
    if (!hf_check_free_name(name, "the name in the path", &request->err))
        return hf_oracle_blame(request, HF_OC_INVALID_PATH);
    if (look_up(context, sort, name))
        return hf_oracle_fail(request, sorts[sort].exists,
                              "this messaging context already has a %s '%.*s'", sorts[sort].noun,
                              HF_SHOW(name));
    return true;
}

hf_oracle_object *hf_oracle_add(hf_oracle_request *request, hf_oracle_sort sort,
                                hf_oracle_object *parent)
{
    hf_oracle_context *context = request->context;
    hf_bytes name = hf_call_parameter(request->call, "name");
    if (!may_add(request, sort, name) ||
        !hf_oracle_account_take(&context->account, (hf_oracle_holdings){.objects = 1},
                                &request->err))
        return NULL;
    hf_oracle_object *object = g_new0(hf_oracle_object, 1);
    object->sort = sort;
    object->name = hf_oracle_copy(name);
    object->context = context;
    object->parent = parent;
    object->link.data = object;
    if (!context->objects)
        context->objects = g_hash_table_new(hash_object, is_same_object);
    g_hash_table_add(context->objects, object);
    g_queue_push_tail_link(siblings_of(object), &object->link);
    return object;
}

bool hf_oracle_keep_selector(hf_oracle_request *request, hf_oracle_object *object,
                             hf_bytes selector)
{
    hf_oracle_holdings more = {.selector_bytes = selector.size};
    if (!hf_oracle_account_take(&object->context->account, more, &request->err))
        return false;
    object->selector = hf_oracle_copy(selector);
    return true;
}

/* Closing. */

/* It has left its siblings, and whatever the core has of it has been closed. */
static void forget(hf_oracle_object *object)
{
    hf_oracle_account_give_back(&object->context->account,
                                (hf_oracle_holdings){1, object->selector.size});
    g_hash_table_remove(object->context->objects, object);
    if (object->sort == HF_SORT_SESSION)
        hf_oracle_disown_receives(object);
    if (object->sort == HF_SORT_CONNECTION)
        g_free(object->connection.peer);
    g_free((char *)object->name.data);
    g_free((char *)object->destination.name.data);
    g_free((char *)object->selector.data);
    g_free((char *)object->subscription.data);
    g_free(object);
}

static void close_core(const hf_oracle_object *object, hf_departure departure)
{
    if (object->sort == HF_SORT_CONNECTION && object->connection.core)
        hf_connection_close(object->connection.core, departure);
    else if (object->sort == HF_SORT_SESSION && object->session.core)
        hf_session_close(object->session.core, departure);
    else if (object->sort >= HF_SORT_CONSUMER && object->consumer.core)
        hf_consumer_close(object->consumer.core);
}

static hf_oracle_object *pop_child(hf_oracle_object *parent)
{
    GList *link = g_queue_pop_head_link(&parent->children);
    return link ? link->data : NULL;
}

void hf_oracle_close(hf_oracle_object *object, hf_departure departure)
{
    hf_oracle_interrupt(object);
    close_core(object, departure);
    for (hf_oracle_object *child; (child = pop_child(object));) {
        for (hf_oracle_object *grandchild; (grandchild = pop_child(child));)
            forget(grandchild);
        forget(child);
    }
    g_queue_unlink(siblings_of(object), &object->link);
    forget(object);
}

/* It works on a broken connection too. */
static bool delete_named(hf_oracle_request *request, hf_oracle_sort sort)
{
    hf_oracle_object *object =
        find(request, sort, hf_call_parameter(request->call, "name"), sorts[sort].missing);
    if (!object)
        return false;
    hf_oracle_close(object, HF_CLOSED);
    hf_oracle_context_touch(request->context);
    return hf_oracle_reply_empty(request, 204);
}

bool hf_oracle_delete_connection(hf_oracle_request *request)
{
    return delete_named(request, HF_SORT_CONNECTION);
}

bool hf_oracle_delete_session(hf_oracle_request *request)
{
    return delete_named(request, HF_SORT_SESSION);
}

bool hf_oracle_delete_producer(hf_oracle_request *request)
{
    return delete_named(request, HF_SORT_PRODUCER);
}

bool hf_oracle_delete_consumer(hf_oracle_request *request)
{
    return delete_named(request, HF_SORT_CONSUMER);
}

bool hf_oracle_delete_browser(hf_oracle_request *request)
{
    return delete_named(request, HF_SORT_BROWSER);
}
