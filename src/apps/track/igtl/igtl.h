/* OpenIGTLink: poses in from a server, and the tip out to clients. */
#ifndef MV_TRACK_IGTL_H
#define MV_TRACK_IGTL_H

#include <string.h>

#include "apps/track/poses.h"

#define MV_IGTL_SCHEME "igtl://"

static inline bool mv_is_igtl(const char *name) {
    return strncmp(name, MV_IGTL_SCHEME, strlen(MV_IGTL_SCHEME)) == 0;
}

/* Passes on the poses of the server that the reader is named for, and connects again whenever it is gone. It
 * ends once no pose has come for `timeout` seconds, or with the context's cancelling. */
mivox_status mv_igtl_follow(mivox_context *context, mv_pose_reader *reader, double timeout);

typedef struct mv_igtl_server mv_igtl_server;

/* `address` is PORT, for this machine alone, or HOST:PORT. */
mivox_status mv_igtl_listen(const char *address, mv_igtl_server **server);
/* Never waits: a client that does not keep up is dropped. */
void mv_igtl_send(mv_igtl_server *server, double time, const mivox_estimate *estimate, bool is_ras);
void mv_igtl_close(mv_igtl_server *server);

#endif
