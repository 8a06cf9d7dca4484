/* queue_attributes.c: each attribute of IBM's local queues, and what it is in a policy. */
#include "api/ibm/objects.h"
#include "base/text.h"

/* The greatest number that IBM takes. As a depth it stands for no limit. */
#define HIGHEST INT64_C(999999999)

enum { MS_PER_TENTH = 100 };

static hf_value get_depth(const void *field)
{
    int64_t depth = *(const int64_t *)field;
    return hf_ibm_number(depth == HF_UNLIMITED ? HIGHEST : MIN(depth, HIGHEST));
}

static bool set_depth(void *field, hf_bytes text, const char *what, hf_err *err)
{
    int64_t *depth = field;
    if (!hf_parse_integer(text, what, 0, HIGHEST, depth, err))
        return false;
    *depth = *depth == HIGHEST ? HF_UNLIMITED : *depth;
    return true;
}

static hf_value get_length(const void *field)
{
    return hf_ibm_number(*(const int64_t *)field);
}

static bool set_length(void *field, hf_bytes text, const char *what, hf_err *err)
{
    return hf_parse_integer(text, what, 0, HF_MAX_BODY_BYTES, field, err);
}

/* A threshold counts the first attempt too, and 0 is none. */
G_STATIC_ASSERT(HF_UNLIMITED + 1 == 0);

static hf_value get_threshold(const void *field)
{
    return hf_ibm_number(*(const int64_t *)field + 1);
}

static bool set_threshold(void *field, hf_bytes text, const char *what, hf_err *err)
{
    if (!hf_parse_integer(text, what, 0, HIGHEST, field, err))
        return false;
    --*(int64_t *)field;
    return true;
}

static hf_value get_lifetime(const void *field)
{
    int64_t ms = *(const int64_t *)field;
    return ms == HF_UNLIMITED ? hf_ibm_string("NOLIMIT")
                              : hf_ibm_number((ms + MS_PER_TENTH - 1) / MS_PER_TENTH);
}

static bool set_lifetime(void *field, hf_bytes text, const char *what, hf_err *err)
{
    int64_t tenths = 0;
    if (!hf_equal_ignoring_case(text, HF_LITERAL("NOLIMIT")) &&
        !hf_parse_integer(text, what, 1, HIGHEST, &tenths, err))
        return false;
    *(int64_t *)field = tenths ? tenths * MS_PER_TENTH : HF_UNLIMITED;
    return true;
}

static hf_value get_enabled(const void *field)
{
    return hf_ibm_string(*(const bool *)field ? "ENABLED" : "DISABLED");
}

static bool set_enabled(void *field, hf_bytes text, const char *what G_GNUC_UNUSED,
                        hf_err *err G_GNUC_UNUSED)
{
    *(bool *)field = hf_bytes_equal(text, HF_LITERAL("ENABLED"));
    return true;
}

static hf_value get_sequence(const void *field)
{
    return hf_ibm_string(*(const hf_ordering *)field == HF_STRICT ? "FIFO" : "PRIORITY");
}

/* Order by key shows as PRIORITY, so setting that leaves it. */
static bool set_sequence(void *field, hf_bytes text, const char *what G_GNUC_UNUSED,
                         hf_err *err G_GNUC_UNUSED)
{
    hf_ordering *order = field;
    if (hf_bytes_equal(text, HF_LITERAL("FIFO")))
        *order = HF_STRICT;
    else if (*order == HF_STRICT)
        *order = HF_UNORDERED;
    return true;
}

static hf_value get_description(const void *field)
{
    return hf_ibm_string(field);
}

static bool set_description(void *field, hf_bytes text, const char *what, hf_err *err)
{
    return hf_copy_text(field, HF_MAX_DESCRIPTION_BYTES + 1,
                        hf_trim(text).size > 0 ? text : HF_LITERAL("")) ||
           hf_fail(err, HF_E_INVALID, "%s may have at most %d bytes, and no NUL", what,
                   HF_MAX_DESCRIPTION_BYTES);
}

static hf_value get_dead_letter(const void *field)
{
    const hf_address *address = field;
    return hf_ibm_string(address->kind == HF_QUEUE ? address->name : "");
}

/* A store shows as blank, so a blank leaves it. An empty name is saved as the default. */
static bool set_dead_letter(void *field, hf_bytes text, const char *what, hf_err *err)
{
    hf_address *address = field;
    hf_bytes name = hf_trim(text);
    if (name.size == 0 && address->kind != HF_QUEUE)
        return true;
    address->kind = HF_QUEUE;
    return (name.size == 0 || hf_check_name(name, what, err)) &&
           hf_copy_text(address->name, sizeof address->name, name);
}

static const hf_ibm_codec depth = {HF_LONG, get_depth, set_depth};
static const hf_ibm_codec length = {HF_LONG, get_length, set_length};
static const hf_ibm_codec threshold = {HF_LONG, get_threshold, set_threshold};
static const hf_ibm_codec lifetime = {HF_LONG, get_lifetime, set_lifetime};
static const hf_ibm_codec enabled = {HF_STRING, get_enabled, set_enabled};
static const hf_ibm_codec sequence = {HF_STRING, get_sequence, set_sequence};
static const hf_ibm_codec description = {HF_STRING, get_description, set_description};
static const hf_ibm_codec dead_letter = {HF_STRING, get_dead_letter, set_dead_letter};

#define DEFINITION HF_IBM_DEFINITION
#define STATUS HF_IBM_STATUS
#define FACT(member, codec) HF_IBM_FIELD(hf_ibm_queue_facts, member, codec)
#define POLICY(member, codec) DEFINITION, FACT(policy.member, codec)
#define ALWAYS(value) DEFINITION, .fixed = (value)
#define ONLY(value, why) ALWAYS(value), .refusal = (why)
#define IGNORED .views = DEFINITION

#define INHIBITS HF_IBM_WORDS({"ENABLED", "false"}, {"DISABLED", "true"})
#define ENABLES HF_IBM_WORDS({"ENABLED", "true"}, {"DISABLED", "false"})
#define YES_OR_NO HF_IBM_WORDS({"YES", "true"}, {"NO", "false"})
#define NO_CLUSTERS "queues are not shared in clusters"
#define SHARED "any number of consumers may share a queue"

/* clang-format off */
static const hf_ibm_attribute rows[] = {
    {"QUEUE", "name", DEFINITION | STATUS | HF_IBM_IDENTITY, FACT(name, hf_ibm_text)},
    {"TYPE",  "type", DEFINITION | HF_IBM_IDENTITY, .fixed = "QLOCAL",
     .refusal = "all queues are local", HF_IBM_WORDS({"QLOCAL", "local"})},
    {"TYPE",  NULL,   STATUS | HF_IBM_IDENTITY, .fixed = "QUEUE"},

    /* The policy. */
    {"DESCR",    "general.description",              POLICY(description, description)},
    {"PUT",      "general.inhibitPut",               POLICY(send_enabled, enabled), INHIBITS},
    {"GET",      "general.inhibitGet",               POLICY(deliver_enabled, enabled), INHIBITS},
    {"MAXDEPTH", "storage.maximumDepth",             POLICY(max_depth, depth)},
    {"MAXMSGL",  "storage.maximumMessageLength",     POLICY(max_message_bytes, length)},
    {"MSGDLVSQ", "storage.messageDeliverySequence",  POLICY(order, sequence), .kept = true,
     HF_IBM_WORDS({"PRIORITY", "priority"}, {"FIFO", "fifo"})},
    {"BOTHRESH", "extended.backoutThreshold",        POLICY(retry.max_retries, threshold),
     .kept = true},
    {"BOQNAME",  "extended.backoutRequeueQueueName", POLICY(dead_letter, dead_letter), .kept = true},
    {"CAPEXPRY", NULL,                               POLICY(expire_after_ms, lifetime), .kept = true},

    /* The state. */
    {"DEFTYPE",  NULL,                      DEFINITION,          FACT(definition_type, hf_ibm_text)},
    {"CURDEPTH", "status.currentDepth",     DEFINITION | STATUS, FACT(depth, hf_ibm_count)},
    {"IPPROCS",  "status.openInputCount",   DEFINITION | STATUS, FACT(receivers, hf_ibm_count)},
    {"OPPROCS",  "status.openOutputCount",  DEFINITION | STATUS, .fixed = "0",
     .refusal = "no sender holds a queue open"},
    {"MSGAGE",   "status.oldestMessageAge", STATUS,              FACT(oldest_s, hf_ibm_count)},
    {NULL,       "status.lastPut",          STATUS, .fixed = ""}, /* IBM's "not monitored". */
    {NULL,       "status.lastGet",          STATUS, .fixed = ""},
    {"LPUTDATE", NULL,                      STATUS, .fixed = ""},
    {"LPUTTIME", NULL,                      STATUS, .fixed = ""},
    {"LGETDATE", NULL,                      STATUS, .fixed = ""},
    {"LGETTIME", NULL,                      STATUS, .fixed = ""},
    {"QTIME",    "status.onQueueTime",         .views = STATUS},
    {"UNCOM",    "status.uncommittedMessages", .views = STATUS},

    /* Another value would change which messages arrive where, or when. */
    {"DEFPRTY",  "applicationDefaults.messagePriority",
     ONLY("4", "the default priority is 4 on every queue; give each message its own"),
     .tolerated = "0"},
    {"USAGE",    "general.isTransmissionQueue",     ONLY("NORMAL", "there are no channels"),
     HF_IBM_WORDS({"NORMAL", "false"}, {"XMITQ", "true"})},
    {"TRIGGER",  "trigger.enabled", ONLY("NO", "nothing is triggered; use a listener"), YES_OR_NO},
    {"SHARE",    "extended.allowSharedInput",       ONLY("YES", SHARED), YES_OR_NO},
    {"DEFSOPT",  "applicationDefaults.sharedInput", ONLY("SHARED", SHARED),
     HF_IBM_WORDS({"SHARED", "true"}, {"EXCL", "false"})},
    {"CLUSTER",  "cluster.name",     ONLY("", NO_CLUSTERS)},
    {"CLUSNL",   "cluster.namelist", ONLY("", NO_CLUSTERS)},
    {"STREAMQ",  NULL,               ONLY("", "a queue makes no copies; publish to a topic")},
    {"CUSTOM",   "extended.custom",  ONLY("", "there are no custom attributes")},

    /* Another value asks for less than is done anyway, or for reports. */
    {"DEFPSIST", "applicationDefaults.messagePersistence", ALWAYS("YES"),
     HF_IBM_WORDS({"YES", "persistent"}, {"NO", "nonPersistent"})},
    {"NPMCLASS", "storage.nonPersistentMessageClass",      ALWAYS("HIGH"),
     HF_IBM_WORDS({"HIGH", "high"}, {"NORMAL", "normal"})},
    {"DEFPRESP", "applicationDefaults.putResponse",        ALWAYS("SYNC"),
     HF_IBM_WORDS({"SYNC", "synchronous"}, {"ASYNC", "asynchronous"})},
    {"HARDENBO", NULL,                       ALWAYS("YES"), YES_OR_NO},
    {"QDPHIEV",  "events.depth.highEnabled", ALWAYS("DISABLED"), ENABLES},
    {"QDPLOEV",  "events.depth.lowEnabled",  ALWAYS("DISABLED"), ENABLES},
    {"QDPMAXEV", "events.depth.fullEnabled", ALWAYS("DISABLED"), ENABLES},
    {"QSVCIEV",  NULL,                       ALWAYS("NONE")},

    /* These tune what Holdfast does not have. */
    {"ACCTQ",    "dataCollection.accounting",                  IGNORED},
    {"MONQ",     "dataCollection.monitoring",                  .views = DEFINITION | STATUS},
    {"STATQ",    "dataCollection.statistics",                  IGNORED},
    {"CLCHNAME", "cluster.transmissionQueueForChannelName",    IGNORED},
    {"CLWLPRTY", "cluster.workloadPriority",                   IGNORED},
    {"CLWLRANK", "cluster.workloadRank",                       IGNORED},
    {"CLWLUSEQ", "cluster.workloadQueueUse",                   IGNORED},
    {"DEFBIND",  "applicationDefaults.clusterBind",            IGNORED},
    {"DEFREADA", "applicationDefaults.readAhead",              IGNORED},
    {"PROPCTL",  "applicationDefaults.messagePropertyControl", IGNORED},
    {"DISTL",    "extended.supportDistributionLists",          IGNORED},
    {"IMGRCOVQ", "extended.enableMediaImageOperations",        IGNORED},
    {"INITQ",    "trigger.initiationQueueName",                IGNORED},
    {"PROCESS",  "trigger.processName",                        IGNORED},
    {"TRIGDATA", "trigger.data",                               IGNORED},
    {"TRIGDPTH", "trigger.depth",                              IGNORED},
    {"TRIGMPRI", "trigger.messagePriority",                    IGNORED},
    {"TRIGTYPE", "trigger.type",                               IGNORED},
    {"QDEPTHHI", "events.depth.highPercentage",                IGNORED},
    {"QDEPTHLO", "events.depth.lowPercentage",                 IGNORED},
    {"QSVCINT",  "events.serviceInterval.duration",            IGNORED},
    {NULL,       "events.serviceInterval.highEnabled",         IGNORED},
    {NULL,       "events.serviceInterval.okEnabled",           IGNORED},
    {"CRDATE",   "timestamps.created",                         IGNORED},
    {"ALTDATE",  "timestamps.altered",                         IGNORED},
    {"CRTIME",   NULL, IGNORED}, {"ALTTIME",  NULL, IGNORED}, {"CFSTRUCT", NULL, IGNORED},
    {"INDXTYPE", NULL, IGNORED}, {"MAXFSIZE", NULL, IGNORED}, {"OTELPCTL", NULL, IGNORED},
    {"OTELTRAC", NULL, IGNORED}, {"RETINTVL", NULL, IGNORED}, {"SCOPE",    NULL, IGNORED},
    {"STGCLASS", NULL, IGNORED}, {"STRMQOS",  NULL, IGNORED},
};
/* clang-format on */

G_STATIC_ASSERT(HF_DEFAULT_PRIORITY == 4);

const hf_ibm_table hf_ibm_queue_table = {"queue", rows, G_N_ELEMENTS(rows)};
