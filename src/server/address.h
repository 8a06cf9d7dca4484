/* address.h: where a listener binds. */
#pragma once

#include "base/error.h"

#include <sys/socket.h>

/* Parses HOST:PORT, [IPV6]:PORT, or PORT or :PORT for loopback. "off" gives the family AF_UNSPEC.
 * Blocks while it looks a name up, and prefers the name's IPv4 address. */
bool hf_address_parse(const char *text, struct sockaddr_storage *address, hf_err *err);

static inline bool hf_address_is_off(const struct sockaddr_storage *address)
{
    return address->ss_family == AF_UNSPEC;
}

/* As a URL has it. The caller frees it. */
char *hf_address_format(const struct sockaddr_storage *address);
int hf_address_port(const struct sockaddr_storage *address);
bool hf_address_is_loopback(const struct sockaddr_storage *address);

/* Whether host is "localhost" or a loopback address in its usual form. Looks nothing up. */
bool hf_host_is_loopback(const char *host);
