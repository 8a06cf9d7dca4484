/* document.h: writes a reply once, and has it come out as XML or as JSON. */
#pragma once

#include "api/oracle/dialect.h"
#include "api/oracle/xml.h"
#include "api/spool.h"

typedef enum {
    HF_DOC_OBJECT,   /* In JSON the root and the entries of a list have no name. */
    HF_DOC_REPEATED, /* A JSON array; in XML its entries stand directly in its parent. */
    HF_DOC_WRAPPED,  /* A JSON array, or an element around its entries. Left out if empty. */
} hf_oracle_shape;

typedef struct {
    const char *name;
    hf_oracle_shape shape;
    size_t start, inside; /* Where it and its content begin in the text; SIZE_MAX if spooled. */
} hf_oracle_level;

typedef struct {
    hf_call *call;
    hf_oracle_format format;
    GString *out;
    size_t depth;
    hf_oracle_level open[HF_XML_MAX_DEPTH];
} hf_oracle_document;

/* Names are borrowed, and need no escapes. */

/* Opens the root. */
void hf_document_begin(hf_oracle_document *document, const hf_oracle_request *request,
                       const char *name, hf_oracle_shape shape);
void hf_document_open(hf_oracle_document *document, const char *name, hf_oracle_shape shape);
void hf_document_close(hf_oracle_document *document);

/* Writes nothing if text is absent. */
void hf_document_text(hf_oracle_document *document, const char *name, hf_bytes text);
void hf_document_number(hf_oracle_document *document, const char *name, int64_t number);
void hf_document_flag(hf_oracle_document *document, const char *name, bool flag);
/* The canonicalLink of a collection, or of its member if that is present. */
void hf_document_link(hf_oracle_document *document, const char *collection, hf_bytes member);
/* The path in such a link. The caller frees it. */
GString *hf_oracle_link(const hf_call *call, const char *collection, hf_bytes member);

/* Closes all that is open, replies, and frees the text. Returns true. */
bool hf_document_reply(hf_oracle_document *document, int status);

/* A document that grows with the tenant is written in slices, with the loop turning between. */
typedef struct hf_oracle_listing hf_oracle_listing;
struct hf_oracle_listing {
    hf_oracle_request request; /* Without its context. */
    hf_oracle_document document;
    /* Writes or skips one entry; after the last, writes what follows and returns false. */
    bool (*step)(hf_oracle_listing *listing);
    /* For step to keep its place in. They start zeroed. */
    char after[2][HF_MAX_NAME_LENGTH + 1];
    uint64_t after_number;
    hf_spool reply; /* What the slices before this one wrote. */
    hf_task task;
};

enum { HF_ORACLE_MAX_DOCUMENT_BYTES = 64 * 1024 * 1024 };

/* Takes the document, which has been begun, and replies with it once step has finished it. */
bool hf_oracle_list(hf_oracle_request *request, hf_oracle_document *document,
                    bool (*step)(hf_oracle_listing *listing));
