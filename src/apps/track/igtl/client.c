#include <errno.h>
#include <poll.h>

#include "apps/track/igtl/address.h"
#include "apps/track/igtl/igtl.h"
#include "apps/track/igtl/message.h"
#include "core/system.h"

/* How often a wait looks up, how long a connection may take or a message stall, and the longest silence of a
 * server that is still there. */
enum { TURN_MS = 50, STALL_MS = 2000, SILENCE_MS = 10000, MOST_TOOLS = 32, MOST_WARNINGS = 10 };

typedef struct client {
    mivox_context *context;
    mv_pose_reader *reader;
    int socket, warnings;
    double timeout_ms, heard_at;
    double time_offset;     /* keeps time running forwards when the server's clock is set back */
    double stamp, stamp_at; /* the latest, and when it first came */
    char tool[MV_IGTL_NAME_SIZE], other[MV_IGTL_NAME_SIZE];
    u8 body[MV_IGTL_LARGEST_BODY];
} client;

static bool is_over(const client *self) {
    return mv_check_cancelled(self->context) || mv_now_ms() - self->heard_at > self->timeout_ms;
}

static void warn(client *self, const char *what) {
    if (!is_over(self) && self->warnings++ < MOST_WARNINGS)
        mv_warn(self->context, "%s: %s", self->reader->name, what);
}

static bool await(const client *self, short event, double most_ms) {
    for (const double start = mv_now_ms(); !is_over(self) && mv_now_ms() - start < most_ms;)
        if (poll(&(struct pollfd){self->socket, event, 0}, 1, TURN_MS) > 0)
            return true;
    return false;
}

static bool connect_to(client *self, const struct addrinfo *address) {
    for (; address; address = address->ai_next) {
        int failure = 0;
        if ((self->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0)
            continue;
        if ((!connect(self->socket, address->ai_addr, address->ai_addrlen) || errno == EINPROGRESS) &&
            await(self, POLLOUT, STALL_MS) &&
            !getsockopt(self->socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}) &&
            !failure)
            return true;
        close(self->socket);
    }
    self->socket = -1;
    return false;
}

static bool receive(const client *self, u8 *bytes, size_t count) {
    while (count) {
        const ssize_t got = await(self, POLLIN, STALL_MS) ? recv(self->socket, bytes, count, 0) : 0;
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        bytes += mv_max(got, 0);
        count -= (size_t)mv_max(got, 0);
    }
    return true;
}

/* PLUS calls the tool Stylus "StylusToTracker". */
static bool names(const char *name, const char *tool) {
    const size_t length = strlen(tool);
    return strncmp(name, tool, length) == 0 && (!name[length] || strncmp(name + length, "To", 2) == 0);
}

static mivox_status take_pose(client *self, const mv_igtl_pose *pose, double time) {
    mv_pose_reader *reader = self->reader;
    const mv_value *wanted = &reader->values[MV_POSES_TOOL];
    if (wanted->given && !names(pose->name, wanted->text)) {
        memcpy(self->other, pose->name, sizeof pose->name);
        return MIVOX_OK;
    }
    if (reader->count && strcmp(pose->name, self->tool) != 0)
        return mv_fail(MIVOX_ERROR_DATA, "%s sends both %s and %s: choose one with --tool", reader->name,
                       self->tool, pose->name);
    memcpy(self->tool, pose->name, sizeof pose->name);
    const double now = mv_now_ms();
    /* Our clock stands in for a server's that is unset, stands still or counts whole seconds. */
    if (time != self->stamp || !reader->count) {
        self->stamp = time;
        self->stamp_at = now;
    }
    time = time > 0 ? time + (now - self->stamp_at) / 1000 : now / 1000;
    if (reader->count && time + self->time_offset < reader->last_time)
        self->time_offset =
            reader->last_time - time +
            (reader->last_time - time - self->time_offset > 1 ? (now - self->heard_at) / 1000 : 0);
    self->heard_at = now;
    time = reader->count ? fmax(time + self->time_offset, reader->last_time) : time;
    return mv_pass_on_pose(reader, time, pose->is_valid ? &pose->place : NULL, reader->count + 1);
}

/* Until the connection is of no more use. After a bad header, the next message cannot be found. */
static mivox_status take_messages(client *self) {
    u8 bytes[MV_IGTL_HEADER_BYTES];
    while (await(self, POLLIN, SILENCE_MS) && receive(self, bytes, sizeof bytes)) {
        mv_igtl_header header;
        mv_igtl_pose poses[MOST_TOOLS];
        if (!mv_igtl_parse_header(bytes, &header)) {
            warn(self, "dropped a malformed or oversized message, and the connection with it");
            return MIVOX_OK;
        }
        for (u64 done = 0; done < header.size; done += sizeof self->body)
            if (!receive(self, self->body, (size_t)mv_min((i64)(header.size - done), sizeof self->body)))
                return MIVOX_OK;
        const int count =
            header.holds_poses ? mv_igtl_parse_poses(&header, self->body, poses, MOST_TOOLS) : 0;
        if (count < 0)
            warn(self, "dropped a damaged message");
        for (int i = 0; i < count && i < MOST_TOOLS; i++)
            MV_TRY(take_pose(self, &poses[i], header.time));
    }
    warn(self, "the server is gone or silent; connecting again");
    return MIVOX_OK;
}

mivox_status mv_igtl_follow(mivox_context *context, mv_pose_reader *reader, double timeout) {
    struct addrinfo *address;
    if (reader->values[MV_POSES_REFERENCE].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "a reference is for a PLUS sequence file: let the server send poses relative to it");
    MV_TRY(mv_look_up(reader->name + strlen(MV_IGTL_SCHEME), &address));
    client self = {context, reader, .timeout_ms = 1000 * timeout, .heard_at = mv_now_ms()};
    mivox_status status = MIVOX_OK;
    for (bool is_first = true; !status && !is_over(&self); is_first = false) {
        if (connect_to(&self, address)) {
            status = take_messages(&self);
            close(self.socket);
        } else if (is_first) {
            warn(&self, "no server answers; waiting for one");
        }
        poll(NULL, 0, TURN_MS);
    }
    freeaddrinfo(address);
    MV_TRY(status);
    if (!reader->count && *self.other)
        return mv_fail(MIVOX_ERROR_DATA, "%s sends no %s, but does send %s", reader->name,
                       reader->values[MV_POSES_TOOL].text, self.other);
    return mv_check_cancelled(context);
}
