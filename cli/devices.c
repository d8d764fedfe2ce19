#include "command.h"

static const flag flags[] = {{"json", NULL, "print JSON", false}, {0}};

static mivox_status run(invocation *call) {
    char *list;
    TRY(mivox_describe_devices(call->context, call->values[0] ? MIVOX_JSON : MIVOX_PLAIN, &list));
    print_and_free(list);
    return MIVOX_OK;
}

const command devices_command = {
    .name = "devices",
    .usage = "",
    .summary = "List the devices that --device can name",
    .example = "mivox devices",
    .flags = flags,
    .run = run,
};
