/* logs_page.h: a page of the processing logs, in any order, or their count. */
#pragma once

#include "api/sap/logs_scan.h"

typedef struct {
    bool only_failed; /* Leaves out the logs that have no error. */
    void (*write)(hf_sap_request *request, const hf_value *log_row);
} hf_sap_log_form;

/* Does the work of a read handler. */
bool hf_sap_read_log_page(hf_sap_request *request, hf_sap_log_form form, hf_err *err);
