/* model.h: the one table of entities and functions. Paths are resolved against it, and the service
 * document, $metadata, JSON and Atom are all written from it. */
#pragma once

#include "core/value.h"
#include "http/call.h"

#define HF_SAP_SCHEMA "com.sap.hci.api"

typedef struct hf_sap_request hf_sap_request;
typedef struct hf_sap_entity hf_sap_entity;

/* Like an hf_handler. The frame has checked the path, the role and which options are present. */
typedef bool hf_sap_handler(hf_sap_request *request, hf_err *err);

typedef enum {
    HF_EDM_STRING,
    HF_EDM_BOOLEAN,
    HF_EDM_INT32,
    HF_EDM_INT64,
    HF_EDM_DATETIME, /* Its value is in epoch milliseconds. */
    HF_EDM_COMPLEX,
} hf_edm_type;

enum { HF_SAP_MAX_KEYS = 4 };

/* A list of these ends with a zeroed one. An entity's begins with its keys, strings or flags. */
typedef struct hf_sap_property hf_sap_property;
struct hf_sap_property {
    const char *name;
    hf_edm_type type;
    /* For HF_EDM_COMPLEX. In a row, a value for each member stands in the property's place. */
    const char *complex_type;
    const hf_sap_property *members;
};

/* A navigation property. A list of these ends with a zeroed one. */
typedef struct {
    const char *name;
    const hf_sap_entity *target;
    bool to_many;
    /* Optional. Writes, at once, the rows that the entity with these keys links to. Only such a
     * link can be expanded. Following it is left to the target's read all the same. */
    void (*expand)(hf_sap_request *request, const hf_value *keys);
} hf_sap_link;

/* The system query options but $format, which every resource takes. */
typedef enum {
    HF_SAP_FILTER = 1 << 0,
    HF_SAP_ORDERBY = 1 << 1,
    HF_SAP_SELECT = 1 << 2, /* The frame applies this, */
    HF_SAP_EXPAND = 1 << 3, /* and this. */
    HF_SAP_TOP = 1 << 4,
    HF_SAP_SKIP = 1 << 5,
    HF_SAP_INLINECOUNT = 1 << 6,
    HF_SAP_SKIPTOKEN = 1 << 7,
    HF_SAP_COUNT = 1 << 8,
    HF_SAP_PAGING = HF_SAP_TOP | HF_SAP_SKIP | HF_SAP_INLINECOUNT | HF_SAP_SKIPTOKEN,
} hf_sap_option;

typedef struct {
    hf_sap_handler *handler; /* NULL if the entity does not have the operation. */
    hf_roles needs;
} hf_sap_operation;

struct hf_sap_entity {
    const char *set;
    const char *type;
    const hf_sap_property *properties;
    size_t key_count;
    const hf_sap_link *links; /* May be NULL. */
    bool prefers_json;        /* Over Atom, for a caller who asks for neither. */
    /* hf_sap_option bits. An option that is in neither is refused. */
    unsigned options, ignored_options;

    /* The set, its $count or one entity, by itself or through a link: the request says which. */
    hf_sap_operation read;
    hf_sap_operation download; /* $value, which makes the entity a stream. */
    hf_sap_operation remove;
};

/* A function import, which is called by POST and returns a string. */
typedef struct {
    const char *name;
    const hf_sap_property *parameters; /* May be NULL. Only the first is required. */
    hf_sap_operation call;
} hf_sap_function;

/* The first ends with NULL, the second with a zeroed one. */
extern const hf_sap_entity *const hf_sap_entities[];
extern const hf_sap_function hf_sap_functions[];
