#include "arguments.h"

#include <stdio.h>
#include <string.h>

static const flag device_flags[] = {
    {"device", "NAME", "auto (default), cpu, cuda[:N], opencl[:N], or a comma-separated list", true},
    {"device-memory", "SIZE", "the most to allocate on each device, such as 512M", true},
    {"strict", NULL, "fail where a step would move to the CPU", true},
    {0},
};
static const flag output_flags[] = {
    {"overwrite", NULL, "replace files that mivox did not write, or that were changed since; never an input",
     true},
    {0},
};
static const flag thread_flags[] = {{"threads", "N", "CPU threads (default: every core)", true}, {0}};
static const flag no_flags[] = {{0}};

enum { OWN, INPUT, OUTPUT, DEVICE, THREAD, GROUP_COUNT };

static const flag *flags_of(const command *chosen, int group) {
    switch (group) {
    case OWN:
        return chosen->flags ? chosen->flags : no_flags;
    case INPUT:
        return chosen->reads_images ? input_flags : no_flags;
    case OUTPUT:
        return chosen->writes_files ? output_flags : no_flags;
    case DEVICE:
        return chosen->uses_devices ? device_flags : no_flags;
    default:
        return thread_flags;
    }
}

void print_help(const command *chosen) {
    printf("Usage: mivox %s %s\n\n%s\n", chosen->name, chosen->usage, chosen->summary);
    if (chosen->details)
        printf("%s\n", chosen->details);
    printf("\nOptions:\n");
    for (int group = 0; group < GROUP_COUNT; group++)
        for (const flag *option = flags_of(chosen, group); option->name; option++) {
            const int width = printf("  --%s %s", option->name, option->value ? option->value : "");
            printf("%*s%s\n", width < 26 ? 26 - width : 1, "", option->help);
        }
    printf("\nExample:\n  %s\n", chosen->example);
}

static const flag *find_flag(const command *chosen, const char *name, int *group) {
    const char *names[2 * MOST_FLAGS];
    size_t count = 0;
    for (*group = 0; *group < GROUP_COUNT; ++*group)
        for (const flag *option = flags_of(chosen, *group); option->name; option++) {
            if (strcmp(option->name, name) == 0)
                return option;
            names[count++] = option->name;
        }
    const char *nearest = mivox_nearest_name(name, names, count);
    if (nearest)
        fail(MIVOX_ERROR_ARGUMENT, "unknown option --%s: did you mean --%s?", name, nearest);
    else
        fail(MIVOX_ERROR_ARGUMENT, "unknown option --%s: see mivox %s --help", name, chosen->name);
    return NULL;
}

static mivox_status store_flag(invocation *call, int group, const flag *option, const char *value) {
    if (group == INPUT)
        return mivox_options_set(call->read_options, option->name, value);
    if (group == OUTPUT)
        return mivox_options_set(call->file_options, option->name, value);
    if (group != OWN)
        return mivox_context_set(call->context, option->name, value);
    call->values[option - call->command->flags] = value;
    return option->forwarded ? mivox_options_set(call->options, option->name, value) : MIVOX_OK;
}

/* Takes the flag at argv[*position], written as --name, --name VALUE or --name=VALUE. */
static mivox_status take_flag(invocation *call, int argc, char **argv, int *position) {
    char *name = argv[*position] + 2, *value = strchr(name, '=');
    if (value)
        *value++ = '\0';
    int group;
    const flag *option = find_flag(call->command, name, &group);
    if (!option)
        return MIVOX_ERROR_ARGUMENT;
    if (!option->value && value)
        return fail(MIVOX_ERROR_ARGUMENT, "--%s takes no value", name);
    if (option->value && !value) {
        if (*position + 1 == argc)
            return fail(MIVOX_ERROR_ARGUMENT, "--%s needs a value: --%s %s", name, name, option->value);
        value = argv[++*position];
    }
    return store_flag(call, group, option, value ? value : "1");
}

mivox_status parse_arguments(invocation *call, int argc, char **argv) {
    const command *chosen = call->command;
    call->words = argv;
    bool flags_ended = false;
    for (int i = 0; i < argc; i++) {
        if (flags_ended || strncmp(argv[i], "--", 2) != 0)
            call->words[call->word_count++] = argv[i];
        else if (argv[i][2] == '\0')
            flags_ended = true;
        else
            TRY(take_flag(call, argc, argv, &i));
    }
    if (call->word_count < chosen->least_words)
        return fail(MIVOX_ERROR_ARGUMENT, "too few arguments. Usage: mivox %s %s", chosen->name,
                    chosen->usage);
    if (chosen->most_words >= 0 && call->word_count > chosen->most_words)
        return fail(MIVOX_ERROR_ARGUMENT, "unexpected argument '%s'. Usage: mivox %s %s",
                    call->words[chosen->most_words], chosen->name, chosen->usage);
    return MIVOX_OK;
}
