/* deny.h: the addresses that the server never connects to. No I/O. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/socket.h>

/* An IPv4 range is kept in its IPv4-mapped form. */
typedef struct {
    uint8_t address[16];
    unsigned bits;
} hf_ip_range;

/* Reads ADDRESS/BITS, or one address. */
bool hf_ip_range_parse(const char *text, hf_ip_range *range, hf_err *err);

/* An array of hf_ip_range: the link-local ranges and the clouds' metadata services. The caller owns
 * it, and may add to it. */
GArray *hf_deny_list_new(void);

/* Whatever is neither IPv4 nor IPv6 is denied. */
bool hf_is_denied(const GArray *list, const struct sockaddr *address);
