#include <errno.h>

#include "apps/track/igtl/address.h"
#include "apps/track/igtl/igtl.h"
#include "apps/track/igtl/message.h"

enum { MOST_CLIENTS = 16 };

struct mv_igtl_server {
    int listener, clients[MOST_CLIENTS], count;
};

mivox_status mv_igtl_listen(const char *address, mv_igtl_server **server) {
    char whole[300];
    struct addrinfo *found;
    mv_format(whole, sizeof whole, "%s%s", strchr(address, ':') ? "" : "127.0.0.1:", address);
    MV_TRY(mv_look_up(whole, &found));
    const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const bool failed = listener < 0 ||
                        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
                        bind(listener, found->ai_addr, found->ai_addrlen) || listen(listener, MOST_CLIENTS);
    const mivox_status status =
        failed ? mv_fail(MIVOX_ERROR_FILE, "cannot listen at %s: %s", whole, strerror(errno)) : MIVOX_OK;
    freeaddrinfo(found);
    *server = failed ? NULL : calloc(1, sizeof **server);
    if (*server)
        (*server)->listener = listener;
    else if (listener >= 0)
        close(listener);
    return status || *server ? status : mv_fail_memory();
}

static void admit(mv_igtl_server *self) {
    for (int client; self->count < MOST_CLIENTS &&
                     (client = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;) {
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        self->clients[self->count++] = client;
    }
}

void mv_igtl_send(mv_igtl_server *self, double time, const mivox_estimate *estimate, bool is_ras) {
    const mv_point along = mv_point_of(estimate->direction),
                   across = mv_square_to(along, (mv_point){1, 0, 0});
    const mv_point columns[] = {across, mv_cross(along, across), along, mv_point_of(estimate->position)};
    mv_affine place;
    for (int i = 0; i < 4; i++) {
        const mv_point column = is_ras ? mv_from_ras(columns[i]) : columns[i];
        place.m[0][i] = column.x;
        place.m[1][i] = column.y;
        place.m[2][i] = column.z;
    }
    u8 message[MV_IGTL_HEADER_BYTES + MV_IGTL_MATRIX_BYTES], unread[4096];
    mv_igtl_write_transform("Tip", time, &place, message);
    admit(self);
    for (int i = self->count - 1; i >= 0; i--) {
        const bool is_sent = send(self->clients[i], message, sizeof message, MSG_NOSIGNAL) == sizeof message;
        if (!is_sent || (recv(self->clients[i], unread, sizeof unread, 0) < 0 &&
                         errno != EAGAIN)) { /* what clients say is not used */
            close(self->clients[i]);
            self->clients[i] = self->clients[--self->count];
        }
    }
}

void mv_igtl_close(mv_igtl_server *self) {
    for (int i = 0; self && i <= self->count; i++)
        close(i < self->count ? self->clients[i] : self->listener);
    free(self);
}
