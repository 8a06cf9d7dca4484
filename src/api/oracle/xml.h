/* xml.h: XML from a client, as a tree of elements. Any thread. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define HF_XML_DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"

enum {
    HF_XML_MAX_BYTES = 16 * 1024 * 1024,
    HF_XML_MAX_DEPTH = 64,
    HF_XML_MAX_ELEMENTS = 1000000,
    HF_XML_MAX_ATTRIBUTES = 64,     /* Of one element. They are ignored, as namespaces are. */
    HF_XML_QUICK_BYTES = 64 * 1024, /* So much is read in about a millisecond. */
};

typedef struct hf_xml hf_xml;
struct hf_xml {
    const char *name;
    hf_bytes text; /* UTF-8 with a NUL after it, blanks included. Empty if it has children. */
    int line, column;
    hf_xml *children, *next;
};

/* Once, before any other thread parses. */
void hf_xml_start(void);

/* Returns the root, which the caller frees. charset is that of the Content-Type, or absent. Refuses
 * a DTD, text beside elements, and what is past a limit. Fails with HF_E_INVALID, giving the line
 * and column, or with HF_E_TOO_LARGE or HF_E_CHARSET. */
hf_xml *hf_xml_parse(hf_bytes text, hf_bytes charset, hf_err *err);
/* Accepts NULL. */
void hf_xml_free(hf_xml *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_xml, hf_xml_free)

/* An HF_E_INVALID that begins with the element's place. */
#define hf_xml_fail(element, err, ...) \
    (hf_err_set(err, HF_E_INVALID, __VA_ARGS__), hf_xml_locate(element, err), hf_false())
/* Puts the element's place in front of the message. */
void hf_xml_locate(const hf_xml *element, hf_err *err);

/* Sets found[i] to the child called names[i], or to NULL; names ends with NULL. Fails on text, on
 * any other child, and on one that comes twice. It passes over any called repeated. */
bool hf_xml_children(const hf_xml *parent, const char *const *names, const char *repeated,
                     const hf_xml **found, hf_err *err);
/* Fails if element has children. NULL gives absent text. */
bool hf_xml_text(const hf_xml *element, hf_bytes *text, hf_err *err);
