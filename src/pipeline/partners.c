#include "pipeline/partners.h"

#include <stdlib.h>

#include "core/options.h"
#include "core/patterns.h"
#include "core/sources.h"
#include "io/formats.h"

mivox_status mv_fill_pattern(char path[static MV_PATH_SIZE], const char *pattern, mv_subject input) {
    char own[MV_PATH_SIZE], below[MV_PATH_SIZE];
    MV_TRY(mv_find_subfolder(input, below));
    size_t length = strlen(input.path);
    while (length > 1 && input.path[length - 1] == '/')
        length--;
    mv_format(own, sizeof own, "%.*s", (int)length, input.path);
    const char *name = mv_base_name(own);
    const int stem = (int)(strlen(name) - (mv_is_folder(own) ? 0 : mv_format_ending_length(name)));
    mv_text text = {0};
    mv_text_append(&text, "", 0);
    for (size_t taken; *pattern; pattern += taken)
        if (strncmp(pattern, "{folder}", taken = 8) == 0)
            mv_text_append(&text, name == own ? "." : own, name > own + 1 ? (size_t)(name - own - 1) : 1);
        else if (strncmp(pattern, "{subfolder}", taken = 11) == 0)
            mv_text_append(&text, *below ? below : ".", *below ? strlen(below) - 1 : 1);
        else if (strncmp(pattern, "{name}", taken = 6) == 0)
            mv_text_append(&text, name, (size_t)stem);
        else
            mv_text_append(&text, pattern, taken = 1);
    const mivox_status status =
        text.failed ? mv_fail_memory()
        : mv_format(path, MV_PATH_SIZE, "%s", text.data ? text.data : "") >= MV_PATH_SIZE
            ? mv_fail(MIVOX_ERROR_ARGUMENT, "the name of the file for %s is too long", input.path)
            : MIVOX_OK;
    mv_text_discard(&text);
    return status;
}

mivox_status mv_fill_patterns(const mivox_options *options, mv_subject input, mivox_options **filled) {
    *filled = NULL;
    MV_TRY(mivox_options_create(filled));
    MV_TRY(mv_options_merge(*filled, options));
    for (int i = 0; options && i < options->count; i++) {
        const mv_option *option = &options->entries[i];
        char path[MV_PATH_SIZE];
        if (option->image || option->transform || !mv_has_placeholder(option->text))
            continue;
        MV_TRY(mv_fill_pattern(path, option->text, input));
        MV_TRY(mivox_options_set(*filled, option->name, path));
    }
    return MIVOX_OK;
}

/* What is wrong with a file is told when it is read. */
void mv_survey_partners(mivox_context *context, const mv_param *params, const mv_value *values,
                        mv_subject input) {
    char path[MV_PATH_SIZE];
    for (int i = 0; params[i].name; i++) {
        if (!mv_is_pattern(&params[i], &values[i]) || mv_fill_pattern(path, values[i].text, input))
            continue;
        mivox_transform *transform; /* whose text may name a chain of files */
        if (params[i].kind == MV_PARAM_TRANSFORM && !mv_is_file(path) &&
            !mivox_transform_read(context, path, NULL, &transform))
            mivox_transform_release(transform);
        else if (mv_survey(context, path, NULL))
            (void)mv_note_source(path, NULL);
    }
}
