#include "pipeline/tabulate.h"

#include <string.h>

#include "core/list.h"
#include "core/numbers.h"
#include "core/text.h"
#include "engine/device_set.h"

enum { BYTES_A_NUMBER = 6 }; /* a team can only sum doubles, which hold this many exactly */

typedef struct entry {
    char *input, *csv;
} entry;

typedef struct tabulation {
    mivox_context *context;
    MV_LIST(entry) entries;
    char parent[MV_PATH_SIZE];
    const char *input; /* in hand */
    double *lengths;   /* of each table, or 0 after a failure; and then the tickets that were taken */
} tabulation;

static mivox_status add_entry(void *shared, const char *input) {
    tabulation *all = shared;
    MV_TRY(MV_APPEND(all->entries, (entry){0}));
    return (all->entries.items[all->entries.count - 1].input = strdup(input)) ? MIVOX_OK : mv_fail_memory();
}

static void name_the_input(void *shared, const char *message) {
    const tabulation *all = shared;
    if (strstr(message, all->input))
        mv_warn(all->context, "%s", message);
    else
        mv_warn(all->context, "%s: %s", all->input, message);
}

static mivox_status make_tables(tabulation *all, mivox_context *working, mv_table_fn make, void *shared) {
    mivox_context *context = all->context;
    const mivox_team *team = &context->team;
    const int64_t count = all->entries.count;
    for (int64_t turn = 0;; turn++) {
        const int64_t ticket = team->size > 1 ? team->take_ticket(team->user) - context->tickets_taken : turn;
        all->lengths[count]++;
        if (ticket >= count)
            return MIVOX_OK;
        entry *own = &all->entries.items[ticket];
        all->input = own->input;
        MV_TRY(mv_progress(context, "measuring", (double)ticket / (double)count));
        const mivox_status status = make(shared, working, (mv_subject){own->input, all->parent}, &own->csv);
        if (status == MIVOX_CANCELLED)
            return status;
        char message[MV_MESSAGE_SIZE];
        mv_format(message, sizeof message, "%s", mivox_error_message());
        if (status)
            name_the_input(all, message);
        else
            all->lengths[ticket] = (double)strlen(own->csv);
    }
}

/* Gives every member the others' tables. */
static mivox_status exchange(tabulation *all) {
    size_t total = 0, at = 0;
    mivox_status status = MIVOX_OK;
    for (int64_t i = 0; i < all->entries.count; i++)
        total += (size_t)all->lengths[i];
    double *numbers = calloc(total / BYTES_A_NUMBER + 1, sizeof *numbers);
    for (int64_t i = 0; numbers && i < all->entries.count; at += (size_t)all->lengths[i++]) {
        entry *own = &all->entries.items[i];
        for (size_t k = 0; own->csv && own->csv[k]; k++)
            numbers[(at + k) / BYTES_A_NUMBER] +=
                (double)((uint64_t)(uint8_t)own->csv[k] << 8 * ((at + k) % BYTES_A_NUMBER));
        if (!own->csv && all->lengths[i] && !(own->csv = calloc((size_t)all->lengths[i] + 1, 1)))
            status = mv_fail_memory();
    }
    status = mv_team_agree(all->context, numbers ? status : mv_fail_memory());
    if (!status && numbers) {
        mv_team_sum(all->context, numbers, total / BYTES_A_NUMBER + 1);
        at = 0;
        for (int64_t i = 0; i < all->entries.count; i++)
            for (char *csv = all->entries.items[i].csv, *to = csv; csv && to < csv + (size_t)all->lengths[i];
                 at++)
                *to++ = (char)((uint64_t)numbers[at / BYTES_A_NUMBER] >> 8 * (at % BYTES_A_NUMBER));
    }
    free(numbers);
    return status;
}

static mivox_status join_tables(const tabulation *all, char **csv) {
    mv_text text = {0};
    long long failed = 0;
    for (const entry *own = all->entries.items; own < all->entries.items + all->entries.count; own++) {
        const char *rows = own->csv && text.length ? own->csv + strcspn(own->csv, "\n") + 1 : own->csv;
        if (rows)
            mv_text_append(&text, rows, strlen(rows));
        failed += !rows;
    }
    if (failed < all->entries.count)
        MV_TRY(mv_text_finish(&text, csv));
    return failed ? mv_fail(MIVOX_ERROR_DATA,
                            "%lld of %lld files failed, and have no rows: the warnings say why", failed,
                            (long long)all->entries.count)
                  : MIVOX_OK;
}

/* The devices move to a context of their own, whose warnings can name the file. */
static mivox_status tabulate(tabulation *all, mv_table_fn make, void *shared, char **csv) {
    mivox_context *context = all->context, *working;
    mivox_status status = mv_context_create_child(context, &working);
    if (!status) {
        mivox_context_on_warning(working, name_the_input, all);
        mv_context_hand_over_devices(context, working);
        status = make_tables(all, working, make, shared);
        mv_context_hand_over_devices(working, context);
        mivox_context_destroy(working);
    }
    mv_team_sum(context, all->lengths, (size_t)all->entries.count + 1);
    context->tickets_taken += context->team.size > 1 ? (int64_t)all->lengths[all->entries.count] : 0;
    MV_TRY(mv_team_agree(context, status));
    if (context->team.size > 1)
        MV_TRY(exchange(all));
    return join_tables(all, csv);
}

mivox_status mv_tabulate(mivox_context *context, const char *const *inputs, size_t count, const char *list,
                         mv_table_fn make, void *shared, char **csv) {
    tabulation all = {.context = context};
    mv_device_set devices;
    *csv = NULL;
    if (count == 1 && !list)
        return make(shared, context, (mv_subject){.path = inputs[0]}, csv);
    mivox_status own = mv_list_inputs(inputs, count, list, add_entry, &all, all.parent);
    if (!own) /* an absent device is no fault of a file */
        own = mv_choose_devices(context, (mv_estimate){0}, &devices);
    if (!own && !(all.lengths = calloc((size_t)all.entries.count + 1, sizeof *all.lengths)))
        own = mv_fail_memory();
    mivox_status status = mv_team_agree(context, own);
    if (!own && !status)
        status = tabulate(&all, make, shared, csv);
    for (int64_t i = 0; i < all.entries.count; i++) {
        free(all.entries.items[i].input);
        free(all.entries.items[i].csv);
    }
    MV_DISCARD(all.entries);
    free(all.lengths);
    return status;
}
