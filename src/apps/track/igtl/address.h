#ifndef MV_TRACK_IGTL_ADDRESS_H
#define MV_TRACK_IGTL_ADDRESS_H

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/text.h"

/* HOST:PORT, with brackets around an IPv6 address. Free the result with freeaddrinfo. */
static inline mivox_status mv_look_up(const char *address, struct addrinfo **found) {
    char host[256];
    const char *colon = strrchr(address, ':');
    double port;
    if (!colon || colon == address || !mv_parse_number(colon + 1, &port) || !(port >= 1 && port <= 65535))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "'%s' must be HOST:PORT, with a port from 1 to 65535", address);
    const int bracket = *address == '[';
    mv_format(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    const int failure = getaddrinfo(
        host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, found);
    return failure ? mv_fail(MIVOX_ERROR_FILE, "cannot find %s: %s", address, gai_strerror(failure))
                   : MIVOX_OK;
}

#endif
