/* selector_tree.h: a parsed selector. A chain such as a + b - c or a OR b OR c is one node with
 * many operands, so the tree is only as deep as the text is nested. */
#pragma once

#include "core/selector.h"
#include "core/selector_like.h"

typedef enum {
    HF_NODE_LITERAL,
    HF_NODE_NAME,
    HF_NODE_ARITHMETIC,
    HF_NODE_COMPARISON,
    HF_NODE_BETWEEN,
    HF_NODE_NOT_BETWEEN, /* Not the negation: both are false for a string or a NaN. */
    HF_NODE_IN,
    HF_NODE_LIKE,
    HF_NODE_IS_NULL,
    HF_NODE_NOT,
    HF_NODE_AND,
    HF_NODE_OR,
} hf_node_kind;

/* The first so many different names have a slot, and are looked up at most once a message. */
enum { HF_NAME_SLOTS = 32 };

typedef struct hf_node hf_node;
struct hf_node {
    hf_node_kind kind;
    char operation; /* In an arithmetic chain: what joins it to the operands before it. */
    hf_node *next;  /* The next operand of its parent. */
    union {
        hf_value literal;
        struct {
            hf_bytes name;
            size_t slot; /* HF_NAME_SLOTS for none. */
        };
        struct {
            hf_node *operands;
            union {
                unsigned accepts; /* Of a comparison: hf_relation bits. */
                GArray *list;
                hf_like *like;
            };
        };
    };
};

struct hf_selector {
    GString *text;
    GString *contents; /* Of quoted strings and names. Nodes point into it, so it never grows. */
    GPtrArray *nodes;  /* Owns them. */
    const hf_node *root;
    GArray *requirements;
};

/* Parses selector's text into its contents, nodes and root. They need freeing even if it fails. */
bool hf_selector_build_tree(hf_selector *selector, hf_err *err);
