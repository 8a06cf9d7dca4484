/* filter.h: OData's $filter and $orderby, over the rows of an entity whose properties are strings
 * and times. Both fail with HF_E_BAD_SELECTOR, giving the position in characters from 1. */
#pragma once

#include "api/sap/model.h"
#include "core/selector.h"

enum {
    HF_SAP_MAX_FILTER_BYTES = 16 * 1024,
    HF_SAP_MAX_FILTER_DEPTH = 30,
    HF_SAP_MAX_COMPARISONS = 256,
    HF_SAP_MAX_ORDER_TERMS = 4,
};

/* A selector over rows. Null is the same as the empty string, so no comparison is unknown. */
hf_selector *hf_sap_filter_compile(hf_bytes text, const hf_sap_property *properties, hf_err *err);
bool hf_sap_filter_matches(const hf_selector *filter, const hf_value *row);
/* The text that every match has in that column; absent if filter, which may be NULL, names none. */
hf_bytes hf_sap_filter_required(const hf_selector *filter, size_t column_index);

typedef struct {
    size_t count;
    struct hf_sap_sorting_term {
        size_t column;
        bool descending;
    } terms[HF_SAP_MAX_ORDER_TERMS];
} hf_sap_sorting;

bool hf_sap_sorting_parse(hf_bytes text, const hf_sap_property *properties, hf_sap_sorting *order,
                          hf_err *err);
/* Sets key to bytes that sort as row does. Its first column breaks ties. */
void hf_sap_sorting_key(const hf_sap_sorting *order, const hf_value *row, GString *key);
/* The time that a key begins with, where the first term is a time and is descending. */
int64_t hf_sap_descending_key_time(const GString *key);
