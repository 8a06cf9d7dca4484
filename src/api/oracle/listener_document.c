#include "api/oracle/listener_document.h"

#include "base/text.h"

#define VERSION "1.0"
#define URN "urn:oracle:cloud:messaging:"
#define STATUS_CONDITION "responseCode:"

static const hf_kind kinds[] = {HF_QUEUE, HF_TOPIC};

/* Reading. */

static bool require(const hf_xml *parent, const hf_xml *child, const char *name, hf_err *err)
{
    return child || hf_xml_fail(parent, err, "<%s> needs a <%s>", parent->name, name);
}

/* The text of a child that must be there, without the blanks around it. */
static bool read_word(const hf_xml *parent, const hf_xml *child, const char *name, hf_bytes *word,
                      hf_err *err)
{
    if (!require(parent, child, name, err) || !hf_xml_text(child, word, err))
        return false;
    *word = hf_trim(*word);
    return true;
}

static void add_text(json_object *object, const char *name, hf_bytes text)
{
    json_object_object_add(object, name, hf_json_string(text.data ? text : HF_LITERAL("")));
}

static json_object *add_object(json_object *parent, const char *name)
{
    json_object *object = json_object_new_object();
    hf_json_add(parent, name, object);
    return object;
}

static bool read_source(const hf_xml *source, json_object *fields, hf_err *err)
{
    const hf_xml *found[2];
    hf_bytes type;
    hf_bytes name;
    if (!hf_xml_children(source, HF_NAMES("type", "name"), NULL, found, err) ||
        !read_word(source, found[0], "type", &type, err) ||
        !read_word(source, found[1], "name", &name, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (hf_equal_ignoring_case(type, hf_text(hf_kind_name(kinds[i])))) {
            add_text(fields, hf_kind_name(kinds[i]), name);
            return true;
        }
    }
    return hf_xml_fail(found[0], err, "<type> must be queue or topic");
}

static bool read_subscription(const hf_xml *subscription, json_object *fields, hf_err *err)
{
    const hf_xml *found[2];
    hf_bytes client_id;
    hf_bytes name;
    if (!hf_xml_children(subscription, HF_NAMES("clientId", "name"), NULL, found, err) ||
        !read_word(subscription, found[0], "clientId", &client_id, err) ||
        !read_word(subscription, found[1], "name", &name, err))
        return false;
    json_object *called = add_object(fields, "subscription");
    add_text(called, "clientId", client_id);
    add_text(called, "name", name);
    return true;
}

/* A name that comes twice has its values joined, which means the same in HTTP. */
static void add_header(json_object *headers, const char *name, hf_bytes value)
{
    json_object_iter member;
    json_object_object_foreachC (headers, member) {
        if (g_ascii_strcasecmp(member.key, name) != 0)
            continue;
        g_autofree char *joined = g_strdup_printf("%s, %.*s", json_object_get_string(member.val),
                                                  (int)value.size, value.data);
        json_object_set_string(member.val, joined);
        return;
    }
    add_text(headers, name, value);
}

static bool read_header(const hf_xml *header, json_object *fields, hf_err *err)
{
    const hf_xml *found[2];
    hf_bytes name;
    hf_bytes value;
    if (!hf_xml_children(header, HF_NAMES("name", "value"), NULL, found, err) ||
        !read_word(header, found[0], "name", &name, err) ||
        !read_word(header, found[1], "value", &value, err))
        return false;
    if (hf_begins_ignoring_case(name, HF_LITERAL("X-OC-")))
        return hf_xml_fail(found[0], err, "a header's name cannot begin with X-OC-");
    json_object *headers = json_object_object_get(fields, "headers");
    g_autofree char *key = g_strndup(name.data, name.size);
    add_header(headers ? headers : add_object(fields, "headers"), key, value);
    return true;
}

static bool read_internal_target(const hf_xml *target, hf_bytes uri, json_object *fields,
                                 hf_err *err)
{
    if (target->children->next)
        return hf_xml_fail(target, err, "a <target> that is a queue or a topic has only a <uri>");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *prefix =
            g_strconcat(URN, hf_oracle_collection(kinds[i], false), ":", NULL);
        if (hf_begins_ignoring_case(uri, hf_text(prefix))) {
            add_text(add_object(fields, "to"), hf_kind_name(kinds[i]),
                     hf_after(uri, strlen(prefix)));
            return true;
        }
    }
    return hf_xml_fail(target, err, "a URN must be " URN "queues:NAME or " URN "topics:NAME");
}

static bool read_method(const hf_xml *target, const hf_xml *element, json_object *fields,
                        hf_err *err)
{
    hf_bytes method;
    if (!read_word(target, element, "method", &method, err))
        return false;
    add_text(fields, "method", method);
    return hf_equal_ignoring_case(method, HF_LITERAL("POST")) ||
           hf_equal_ignoring_case(method, HF_LITERAL("PUT")) ||
           hf_xml_fail(element, err, "<method> must be POST or PUT");
}

static bool read_credentials(const hf_xml *target, const hf_xml *user, const hf_xml *password,
                             json_object *fields, hf_err *err)
{
    hf_bytes name;
    hf_bytes secret;
    if (!user || !password)
        return hf_xml_fail(target, err, "give both <user> and <password>, or neither");
    if (!read_word(target, user, "user", &name, err) || !hf_xml_text(password, &secret, err))
        return false;
    json_object *basic = add_object(fields, "basic");
    add_text(basic, "user", name);
    add_text(basic, "password", secret);
    return true;
}

static bool read_target(const hf_xml *target, json_object *fields, hf_err *err)
{
    enum { URI, METHOD, USER, PASSWORD, COUNT };
    const hf_xml *found[COUNT];
    hf_bytes uri;
    if (!hf_xml_children(target, HF_NAMES("uri", "method", "user", "password"), "header", found,
                         err) ||
        !read_word(target, found[URI], "uri", &uri, err))
        return false;
    if (hf_begins_ignoring_case(uri, HF_LITERAL("urn:")))
        return read_internal_target(target, uri, fields, err);
    add_text(fields, "url", uri);
    for (const hf_xml *child = target->children; child; child = child->next)
        if (g_str_equal(child->name, "header") && !read_header(child, fields, err))
            return false;
    return (!found[METHOD] || read_method(target, found[METHOD], fields, err)) &&
           (!(found[USER] || found[PASSWORD]) ||
            read_credentials(target, found[USER], found[PASSWORD], fields, err));
}

static bool read_condition(const hf_xml *failure, const hf_xml *element, json_object *rule,
                           hf_err *err)
{
    hf_bytes text;
    if (!read_word(failure, element, "cond", &text, err))
        return false;
    bool of_status = hf_begins_ignoring_case(text, HF_LITERAL(STATUS_CONDITION));
    text = hf_after(text, of_status ? strlen(STATUS_CONDITION) : 0);
    hf_rule parsed;
    add_text(rule, "when", text);
    return (hf_rule_parse_condition(text, &parsed) &&
            of_status == (parsed.cause == HF_CAUSE_STATUS)) ||
           hf_xml_fail(element, err,
                       "<cond> must be any, connection, send, maxHops, " STATUS_CONDITION
                       "N or " STATUS_CONDITION "LOW-HIGH");
}

static bool read_time(const hf_xml *wait, const hf_xml *element, json_object *rule, hf_err *err)
{
    hf_bytes text;
    int64_t wait_ms = 0;
    if (!read_word(wait, element, "time", &text, err))
        return false;
    if (!hf_parse_integer(text, "<time>", 0, HF_MAX_RULE_WAIT_MS, &wait_ms, err)) {
        hf_xml_locate(element, err);
        return false;
    }
    hf_json_add(rule, "waitMs", json_object_new_int64(wait_ms));
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): XML is at most HF_XML_MAX_DEPTH deep. */
static bool read_policy(const hf_xml *policy, json_object *fields, hf_err *err)
{
    enum { COND, WAIT, TIME = 0, TARGET, POLICY, COUNT };
    const hf_xml *found[COUNT];
    if (!hf_xml_children(policy, (const char *const[]){NULL}, "failure", found, err))
        return false;
    json_object *rules = json_object_new_array();
    hf_json_add(fields, "onFailure", rules);
    for (const hf_xml *failure = policy->children; failure; failure = failure->next) {
        json_object *rule = json_object_new_object();
        json_object_array_add(rules, rule);
        if (!hf_xml_children(failure, HF_NAMES("cond", "wait"), NULL, found, err) ||
            !read_condition(failure, found[COND], rule, err))
            return false;
        const hf_xml *wait = found[WAIT];
        if (wait && (!hf_xml_children(wait, HF_NAMES("time", "target", "failurePolicy"), NULL,
                                      found, err) ||
                     !read_time(wait, found[TIME], rule, err) ||
                     (found[TARGET] && !read_target(found[TARGET], rule, err)) ||
                     (found[POLICY] && !read_policy(found[POLICY], rule, err))))
            return false;
    }
    return true;
}

static bool check_word(const hf_xml *element, hf_bytes expected, hf_err *err)
{
    hf_bytes text;
    return !element ||
           (hf_xml_text(element, &text, err) &&
            (hf_bytes_equal(hf_trim(text), expected) ||
             hf_xml_fail(element, err, "<%s> must be %.*s", element->name, HF_SHOW(expected))));
}

bool hf_oracle_read_listener(const hf_xml *root, hf_bytes name, json_object *fields, hf_err *err)
{
    enum { VERSION_AT, NAME, SOURCE, SUBSCRIPTION, SELECTOR, TARGET, POLICY, COUNT };
    const hf_xml *found[COUNT];
    hf_bytes selector;
    if (!g_str_equal(root->name, "listener"))
        return hf_xml_fail(root, err, "the document must be a <listener>");
    if (!hf_xml_children(root,
                         HF_NAMES("version", "name", "source", "subscription", "selector", "target",
                                  "failurePolicy"),
                         NULL, found, err) ||
        !check_word(found[VERSION_AT], HF_LITERAL(VERSION), err) ||
        !check_word(found[NAME], name, err) || !require(root, found[TARGET], "target", err) ||
        !hf_xml_text(found[SELECTOR], &selector, err))
        return false;
    bool selects = hf_trim(selector).size > 0;
    if (found[SUBSCRIPTION] && (found[SOURCE] || selects))
        return hf_xml_fail(found[SUBSCRIPTION], err,
                           "a <subscription> has its own topic and selector, so it goes with "
                           "neither <source> nor <selector>");
    if (selects)
        add_text(fields, "selector", selector);
    return (!found[SOURCE] || read_source(found[SOURCE], fields, err)) &&
           (!found[SUBSCRIPTION] || read_subscription(found[SUBSCRIPTION], fields, err)) &&
           read_target(found[TARGET], fields, err) &&
           (!found[POLICY] || read_policy(found[POLICY], fields, err));
}

/* Writing. */

bool hf_oracle_can_show_listener(const hf_listener_definition *definition)
{
    for (guint i = 0; i < definition->targets->len; i++) {
        const hf_push_target *target = definition->targets->pdata[i];
        if (target->kind == HF_TO_ORIGIN || target->to.kind == HF_STORE ||
            (target->endpoint && g_str_equal(target->endpoint->method, "PATCH")))
            return false;
    }
    return definition->source.address.kind != HF_STORE;
}

static void write_pair(hf_oracle_document *document, const char *name, const char *const *names,
                       hf_bytes first, hf_bytes second)
{
    hf_document_open(document, name, HF_DOC_OBJECT);
    hf_document_text(document, names[0], first);
    hf_document_text(document, names[1], second);
    hf_document_close(document);
}

static void write_endpoint(hf_oracle_document *document, json_object *shown)
{
    hf_document_text(document, "uri", hf_json_bytes(json_object_object_get(shown, "url")));
    hf_document_text(document, "method", hf_json_bytes(json_object_object_get(shown, "method")));
    json_object *headers = json_object_object_get(shown, "headers");
    if (!headers)
        return;
    json_object_iter member;
    json_object_object_foreachC (headers, member) {
        write_pair(document, "header", HF_NAMES("name", "value"), hf_text(member.key),
                   hf_json_bytes(member.val));
    }
}

static void write_target(hf_oracle_document *document, const hf_push_target *target)
{
    hf_document_open(document, "target", HF_DOC_OBJECT);
    if (target->endpoint) {
        write_endpoint(document, target->endpoint->shown);
    } else {
        g_autofree char *uri = g_strconcat(URN, hf_oracle_collection(target->to.kind, false), ":",
                                           target->to.name, NULL);
        hf_document_text(document, "uri", hf_text(uri));
    }
    hf_document_close(document);
}

/* NOLINTNEXTLINE(misc-no-recursion): rules are at most HF_MAX_RULE_DEPTH deep. */
static void write_policy(hf_oracle_document *document, const hf_rule *rules)
{
    if (!rules)
        return;
    hf_document_open(document, "failurePolicy", HF_DOC_OBJECT);
    for (const hf_rule *rule = rules; rule; rule = rule->next) {
        g_autofree char *when = hf_rule_condition(rule);
        g_autofree char *condition =
            g_strconcat(rule->cause == HF_CAUSE_STATUS ? STATUS_CONDITION : "", when, NULL);
        hf_document_open(document, "failure", HF_DOC_OBJECT);
        hf_document_text(document, "cond", hf_text(condition));
        if (rule->tries_again) {
            hf_document_open(document, "wait", HF_DOC_OBJECT);
            hf_document_number(document, "time", rule->wait_ms);
            if (rule->target)
                write_target(document, rule->target);
            write_policy(document, rule->nested);
            hf_document_close(document);
        }
        hf_document_close(document);
    }
    hf_document_close(document);
}

void hf_oracle_write_listener(hf_oracle_document *document,
                              const hf_listener_definition *definition)
{
    const hf_push_source *source = &definition->source;
    hf_document_text(document, "version", HF_LITERAL(VERSION));
    hf_document_text(document, "name", hf_text(definition->name));
    if (hf_source_is_subscription(source))
        write_pair(document, "subscription", HF_NAMES("clientId", "name"),
                   source->subscription.client_id, source->subscription.name);
    else
        write_pair(document, "source", HF_NAMES("type", "name"),
                   hf_text(hf_kind_name(source->address.kind)), hf_text(source->address.name));
    hf_document_text(document, "selector", hf_text(definition->selector));
    write_target(document, definition->target);
    write_policy(document, definition->on_failure);
}
