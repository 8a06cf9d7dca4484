/* writer.h: the frame's side of writing rows. The handlers' side is in request.h. */
#pragma once

#include "api/sap/request.h"
#include "api/spool.h"

#define HF_SAP_JSON_TYPE "application/json; charset=utf-8"
#define HF_SAP_XML_TYPE "application/xml; charset=utf-8"
#define HF_SAP_XML_DECLARATION "<?xml version=\"1.0\" encoding=\"utf-8\"?>"
#define HF_SAP_DATA_NAMESPACE "http://schemas.microsoft.com/ado/2007/08/dataservices"
#define HF_SAP_METADATA_NAMESPACE HF_SAP_DATA_NAMESPACE "/metadata"

typedef struct hf_sap_notation hf_sap_notation;

/* Bit i stands for the entity's property, or link, number i. */
typedef struct {
    uint64_t properties, links, expanded;
} hf_sap_shape;

struct hf_sap_writer {
    hf_call *call;
    char *root; /* The service's URL, with its last slash. */
    char *path; /* The resource's, below root, encoded. */
    const hf_sap_notation *notation;
    char *now; /* As Atom writes it. */
    GString *out;
    hf_spool earlier; /* The rows before those in out, once they are many. */
    GString *url;     /* Of the row that is being written. */
    hf_sap_shape shape;
    const hf_sap_entity *expanding; /* The target of the link whose rows are being written. */
    size_t rows;
    size_t held_bytes; /* Reserved from the memory budget. */
    hf_err overflow;   /* HF_OK while there is room. */
    bool has_count;
    uint64_t count;
    char *next;
};

/* JSON or Atom. A row is begun, given its links and then its properties, and ended. */
struct hf_sap_notation {
    const char *content_type;
    /* They enclose all rows; the first is called last, when the count is known. */
    void (*head)(const hf_sap_request *request, GString *out);
    void (*tail)(const hf_sap_request *request, GString *out);
    /* outermost means that the row is the whole document. */
    void (*begin_row)(hf_sap_writer *writer, const hf_sap_entity *entity, bool outermost);
    void (*deferred_link)(hf_sap_writer *writer, const hf_sap_link *link);
    void (*begin_link)(hf_sap_writer *writer, const hf_sap_link *link);
    void (*end_link)(hf_sap_writer *writer, const hf_sap_link *link);
    void (*begin_properties)(hf_sap_writer *writer, const hf_sap_entity *entity);
    void (*property)(GString *out, const hf_sap_property *property, hf_value value);
    void (*begin_complex)(GString *out, const hf_sap_property *property);
    void (*end_complex)(GString *out, const hf_sap_property *property);
    void (*end_row)(hf_sap_writer *writer, const hf_sap_entity *entity);
};

extern const hf_sap_notation hf_sap_json, hf_sap_atom;

/* Takes root and path. */
hf_sap_writer *hf_sap_writer_new(hf_call *call, char *root, char *path);
void hf_sap_writer_free(hf_sap_writer *writer);
/* Chooses the notation, once the request has its target. */
void hf_sap_begin_rows(hf_sap_request *request);

/* These apply $select and $expand. */
bool hf_sap_select(hf_sap_request *request, hf_bytes names, hf_err *err);
bool hf_sap_expand(hf_sap_request *request, hf_bytes names, hf_err *err);

/* Appends each of its strings. */
#define HF_SAP_PUT(out, ...) hf_sap_put(out, (const char *const[]){__VA_ARGS__, NULL})

static inline void hf_sap_put(GString *out, const char *const *texts)
{
    for (; *texts; texts++)
        hf_append(out, hf_text(*texts));
}

void hf_sap_put_number(GString *out, int64_t number);
