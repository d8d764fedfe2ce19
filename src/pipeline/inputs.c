#include "pipeline/inputs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/numbers.h"
#include "core/text.h"
#include "io/text/lines.h"

#define LARGEST_LIST (256 * MV_MIB)

/* The folder that an input lies in, from the root and with a slash at its end. Links are not followed, since
 * a dataset's files may be links into one store. */
static mivox_status find_folder(const char *input, char folder[static MV_PATH_SIZE]) {
    char here[MV_PATH_SIZE] = "", whole[MV_PATH_SIZE];
    if (*input != '/' && !getcwd(here, sizeof here))
        return mv_fail_on("find the folder of", input);
    MV_TRY(mv_join_path(whole, here, input));
    size_t length = 0;
    for (char *rest = whole, *part; (part = strsep(&rest, "/"));)
        if (strcmp(part, "..") == 0)
            while (length && folder[--length] != '/')
                ;
        else if (*part && strcmp(part, ".") != 0)
            length += (size_t)mv_format(folder + length, MV_PATH_SIZE - length, "/%s", part);
    while (length && folder[length - 1] != '/')
        length--;
    mv_format(folder + length, MV_PATH_SIZE - length, "%s", length ? "" : "/");
    return MIVOX_OK;
}

mivox_status mv_find_subfolder(mv_subject input, char below[static MV_PATH_SIZE]) {
    char folder[MV_PATH_SIZE];
    MV_TRY(find_folder(input.path, folder));
    mv_format(below, MV_PATH_SIZE, "%s", input.parent ? folder + strlen(input.parent) : "");
    return MIVOX_OK;
}

/* Shortens `parent`, which is empty at first, until it holds the input too. */
static mivox_status find_parent(const char *input, char parent[static MV_PATH_SIZE]) {
    char folder[MV_PATH_SIZE];
    if (!*parent)
        return find_folder(input, parent);
    MV_TRY(find_folder(input, folder));
    size_t common = strlen(parent);
    while (common > 1 && (parent[common - 1] != '/' || strncmp(parent, folder, common) != 0))
        common--;
    parent[common] = '\0';
    return MIVOX_OK;
}

mivox_status mv_list_inputs(const char *const *inputs, size_t count, const char *list,
                            mivox_status (*add)(void *shared, const char *input), void *shared,
                            char parent[static MV_PATH_SIZE]) {
    char *text = NULL;
    *parent = '\0';
    for (size_t i = 0; i < count; i++) {
        MV_TRY(find_parent(inputs[i], parent));
        MV_TRY(add(shared, inputs[i]));
    }
    if (list)
        MV_TRY(mv_text_load(list, LARGEST_LIST, &text));
    mivox_status status = MIVOX_OK;
    for (char *rest = text, *line; text && !status && (line = mv_next_line(&rest));) {
        line = mv_trim(line);
        const size_t length = strlen(line);
        if (length > 2 && line[0] == '"' && line[length - 1] == '"') {
            line[length - 1] = '\0';
            line++;
        }
        if (*line && *line != '#') {
            if (!(status = find_parent(line, parent)))
                status = add(shared, line);
            count++;
        }
    }
    free(text);
    return status || count
               ? status
               : mv_fail(MIVOX_ERROR_ARGUMENT, "there are no inputs: name some, or a list of them");
}
