#include "push/deny.h"

#include "base/text.h"

#include <arpa/inet.h>

enum { IPV4_AT = 12, IPV4_BITS = 32, IPV6_BITS = 128 };

static const hf_ip_range mapped = {{[10] = 0xff, 0xff}, IPV6_BITS - IPV4_BITS};
static const hf_ip_range nat64 = {{0x00, 0x64, 0xff, 0x9b}, IPV6_BITS - IPV4_BITS};

static hf_ip_range from_ipv4(const void *address)
{
    hf_ip_range host = mapped;
    memcpy(host.address + IPV4_AT, address, sizeof(struct in_addr));
    host.bits = IPV6_BITS;
    return host;
}

static hf_ip_range from_ipv6(const struct in6_addr *address)
{
    hf_ip_range host = {.bits = IPV6_BITS};
    memcpy(host.address, address, sizeof host.address);
    return host;
}

bool hf_ip_range_parse(const char *text, hf_ip_range *range, hf_err *err)
{
    const char *slash = strchrnul(text, '/');
    g_autofree char *host = g_strndup(text, (size_t)(slash - text));
    struct in6_addr address;
    bool ipv4 = inet_pton(AF_INET, host, &address) == 1;
    if (!ipv4 && inet_pton(AF_INET6, host, &address) != 1)
        return hf_fail(err, HF_E_INVALID, "'%.100s' is not a range such as 10.0.0.0/8 or fc00::/7",
                       text);
    int64_t width = ipv4 ? IPV4_BITS : IPV6_BITS;
    int64_t bits = width;
    if (*slash && !hf_parse_integer(hf_text(slash + 1), "the prefix length", 0, width, &bits, err))
        return false;
    *range = ipv4 ? from_ipv4(&address) : from_ipv6(&address);
    range->bits -= (unsigned)(width - bits);
    return true;
}

GArray *hf_deny_list_new(void)
{
    static const char *const defaults[] = {
        "169.254.0.0/16",  /* Link-local, where most clouds serve their metadata. */
        "fe80::/10",       /* Link-local. */
        "fd00:ec2::/32",   /* AWS. */
        "fd20:ce::254",    /* Google. */
        "168.63.129.16",   /* Azure. */
        "100.100.100.200", /* Alibaba. */
        "192.0.0.192",     /* Oracle. */
    };
    GArray *list = g_array_new(false, false, sizeof(hf_ip_range));
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++) {
        hf_ip_range range;
        hf_err err;
        if (!hf_ip_range_parse(defaults[i], &range, &err))
            g_error("%s", err.message);
        g_array_append_val(list, range);
    }
    return list;
}

static bool contains(const hf_ip_range *range, const hf_ip_range *host)
{
    unsigned whole = range->bits / 8;
    unsigned rest = range->bits % 8;
    return memcmp(range->address, host->address, whole) == 0 &&
           (rest == 0 || (range->address[whole] ^ host->address[whole]) >> (8 - rest) == 0);
}

/* Where a connection to host ends up. */
static hf_ip_range destination_of(hf_ip_range host)
{
    hf_ip_range any_ipv4 = from_ipv4(&(in_addr_t){INADDR_ANY});
    hf_ip_range any_ipv6 = from_ipv6(&in6addr_any);
    if (contains(&any_ipv4, &host))
        return from_ipv4(&(in_addr_t){htonl(INADDR_LOOPBACK)});
    if (contains(&any_ipv6, &host))
        return from_ipv6(&in6addr_loopback);
    return contains(&nat64, &host) ? from_ipv4(host.address + IPV4_AT) : host;
}

bool hf_is_denied(const GArray *list, const struct sockaddr *address)
{
    if (address->sa_family != AF_INET && address->sa_family != AF_INET6)
        return true;
    const void *any = address;
    hf_ip_range host = address->sa_family == AF_INET
                           ? from_ipv4(&((const struct sockaddr_in *)any)->sin_addr)
                           : from_ipv6(&((const struct sockaddr_in6 *)any)->sin6_addr);
    hf_ip_range destination = destination_of(host);
    for (guint i = 0; i < list->len; i++) {
        const hf_ip_range *range = &g_array_index(list, hf_ip_range, i);
        if (contains(range, &host) || contains(range, &destination))
            return true;
    }
    return false;
}
