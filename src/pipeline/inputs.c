#include "pipeline/inputs.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/text/lines.h"

#define LARGEST_LIST (256 * MV_MIB)

mivox_status mv_list_inputs(const char *const *inputs, size_t count, const char *list,
                            mivox_status (*add)(void *shared, const char *input), void *shared) {
    char *text = NULL;
    for (size_t i = 0; i < count; i++)
        MV_TRY(add(shared, inputs[i]));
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
            status = add(shared, line);
            count++;
        }
    }
    free(text);
    return status || count
               ? status
               : mv_fail(MIVOX_ERROR_ARGUMENT, "there are no inputs: name some, or a list of them");
}
