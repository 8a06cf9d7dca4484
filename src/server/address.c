#include "server/address.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <netdb.h>

static bool resolve(const char *host, const char *port, struct sockaddr_storage *address,
                    hf_err *err)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0)
        return hf_fail(err, HF_E_INVALID, "cannot find the host '%.100s': %s", host,
                       gai_strerror(status));

    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found->ai_next; other; other = other->ai_next)
        if (other->ai_family == AF_INET && chosen->ai_family != AF_INET)
            chosen = other;
    memcpy(address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool hf_address_parse(const char *text, struct sockaddr_storage *address, hf_err *err)
{
    *address = (struct sockaddr_storage){.ss_family = AF_UNSPEC};
    if (g_ascii_strcasecmp(text, "off") == 0)
        return true;

    g_autoptr(GRegex) form =
        g_regex_new("^(?:(?|\\[([^]]+)\\]|([\\w.-]*)):)?(\\d+)\\z", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return hf_fail(err, HF_E_INVALID,
                       "'%.100s' is not an address: give HOST:PORT, [IPV6]:PORT, PORT or off",
                       text);

    g_autofree char *host = g_match_info_fetch(match, 1);
    g_autofree char *port = g_match_info_fetch(match, 2);
    int64_t number = 0;
    return hf_parse_integer(hf_text(port), "the port", 0, UINT16_MAX, &number, err) &&
           resolve(*host ? host : "127.0.0.1", port, address, err);
}

typedef struct {
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
} numeric_address;

static numeric_address spell(const struct sockaddr_storage *address)
{
    numeric_address numeric = {0};
    (void)getnameinfo((const struct sockaddr *)address, sizeof *address, numeric.host,
                      sizeof numeric.host, numeric.port, sizeof numeric.port,
                      NI_NUMERICHOST | NI_NUMERICSERV);
    return numeric;
}

char *hf_address_format(const struct sockaddr_storage *address)
{
    numeric_address numeric = spell(address);
    return g_strdup_printf(address->ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", numeric.host,
                           numeric.port);
}

bool hf_address_is_loopback(const struct sockaddr_storage *address)
{
    numeric_address numeric = spell(address);
    return hf_host_is_loopback(numeric.host);
}

bool hf_host_is_loopback(const char *host)
{
    struct in_addr ipv4;
    struct in6_addr ipv6;
    if (inet_pton(AF_INET, host, &ipv4) == 1)
        return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &ipv6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&ipv6);
    return g_ascii_strcasecmp(host, "localhost") == 0;
}

int hf_address_port(const struct sockaddr_storage *address)
{
    return ntohs(address->ss_family == AF_INET6 ? ((const struct sockaddr_in6 *)address)->sin6_port
                                                : ((const struct sockaddr_in *)address)->sin_port);
}
