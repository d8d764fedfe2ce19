/* A batch's table: a row for each of its inputs, and then for the outputs of earlier runs that still stand.
 */
#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/numbers.h"
#include "pipeline/batch_files.h"

#define HEADER "input,output,status,seconds,message"

static size_t count_commas(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, ',')); text++)
        count++;
    return count;
}

mivox_status mv_batch_spell_row(const mv_batch_job *job, const char *seconds, const char *note,
                                const char *message, const char *cells, char **row) {
    char joined[2 * MV_MESSAGE_SIZE];
    mv_text text = {0};
    mv_format(joined, sizeof joined, "%s%s%s", note, *note && *message ? "; " : "", message);
    mv_text_printf(&text, "%s,", seconds);
    mv_text_csv(&text, joined);
    mv_text_printf(&text, "%s", cells);
    for (size_t i = count_commas(cells), wanted = count_commas(job->columns); i < wanted; i++)
        mv_text_append(&text, ",", 1);
    return mv_text_finish(&text, row);
}

/* Undoes mv_text_csv, in place. Gives NULL unless a comma follows the cell. */
static char *take_cell(char **rest) {
    char *cell = *rest, *to = cell, *from = cell;
    for (bool quoted = false; *from && (quoted || (*from != ',' && *from != '\n')); from++) {
        if (*from != '"' || (quoted && from[1] == '"' && *++from))
            *to++ = *from;
        else
            quoted = !quoted;
    }
    if (*from != ',')
        return NULL;
    *rest = from + 1;
    *to = '\0';
    return cell + (cell[0] == '\'' && cell[1] && strchr("=+-@\t\r", cell[1]));
}

static char *take_row_end(char **rest) {
    char *start = *rest, *end = start;
    for (bool quoted = false; *end && (quoted || *end != '\n'); end++)
        quoted ^= *end == '"';
    *rest = end + (*end != '\0');
    *end = '\0';
    return start;
}

static char *peek_record(const mv_batch *batch, const char *name) {
    char path[MV_PATH_SIZE];
    return mv_join_path(path, batch->records, name) ? NULL : mv_file_peek(path, 64 * MV_MIB);
}

/* Version 0.1.0 kept no record of its table, but each row repeats the end of an output's. */
static bool agrees_with_record(const mv_batch *batch, const char *name, const char *row_end) {
    char *text = peek_record(batch, name);
    const char *recorded = text && strncmp(text, "mivox-batch 1", 13) == 0 ? strchr(text, '\n') : NULL;
    const bool agrees = !recorded || strcmp(recorded + 1, row_end) == 0;
    free(text);
    return agrees;
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

mivox_status mv_batch_load_table(mv_batch *batch) {
    char path[MV_PATH_SIZE];
    MV_TRY(mv_join_path(path, batch->job->folder, batch->job->summary_name));
    char *rest = batch->earlier_text = mv_file_peek(path, 1024 * MV_MIB);
    if (!rest || strncmp(take_row_end(&rest), HEADER, strlen(HEADER)) != 0)
        return MIVOX_OK;
    MV_TRY(mv_join_path(path, batch->records, batch->job->summary_name));
    batch->adopts_table = mv_is_folder(batch->records) && !mv_is_file(path);
    for (const char *input, *name;
         (input = take_cell(&rest)) && (name = take_cell(&rest)) && take_cell(&rest);) {
        const mv_earlier_row row = {name, input};
        const char *row_end = take_row_end(&rest);
        if (*name)
            MV_ADD_ITEM(batch->earlier_rows, row);
        if (*name && batch->adopts_table)
            batch->adopts_table = agrees_with_record(batch, name, row_end);
    }
    batch->adopts_table &= !*rest;
    const size_t count = (size_t)MV_ITEM_COUNT(batch->earlier_rows, mv_earlier_row);
    if (count)
        qsort(batch->earlier_rows.data, count, sizeof(mv_earlier_row), by_name);
    return batch->earlier_rows.failed ? mv_fail_memory() : MIVOX_OK;
}

const char *mv_batch_earlier_input(const mv_batch *batch, const char *name) {
    const size_t count = (size_t)MV_ITEM_COUNT(batch->earlier_rows, mv_earlier_row);
    const mv_earlier_row *row =
        count ? bsearch(&name, batch->earlier_rows.data, count, sizeof *row, by_name) : NULL;
    return row ? row->input : NULL;
}

static void add_row(mv_text *table, const char *input, const char *name, mv_batch_outcome outcome,
                    const char *row_end) {
    static const char *const words[] = {"not run", "kept", "done", "failed"};
    mv_text_csv(table, input);
    mv_text_append(table, ",", 1);
    mv_text_csv(table, outcome == MV_KEPT || outcome == MV_DONE ? name : "");
    mv_text_printf(table, ",%s,%s\n", words[outcome], row_end);
}

static mivox_status add_earlier_row(const mv_batch *batch, const char *name, mv_text *table) {
    char path[MV_PATH_SIZE];
    MV_TRY(mv_join_path(path, batch->job->folder, name));
    char *text = access(path, F_OK) == 0 ? peek_record(batch, name) : NULL, *row = NULL;
    if (!text)
        return MIVOX_OK;
    mv_record record = {0};
    mv_record_parse(text, &record);
    char *const *facts = record.facts;
    const char *input = NULL;
    bool same_settings = true;
    if (!record.found && mv_batch_1_row(text, &record)) {
        input = mv_batch_earlier_input(batch, name);
    } else if (record.found && facts[MV_FACT_CELLS] &&
               strcmp(facts[MV_FACT_TABLE], batch->job->summary_name) == 0) {
        input = facts[MV_FACT_INPUT];
        same_settings = strtoull(facts[MV_FACT_SETTINGS], NULL, 16) == batch->settings;
    }
    mivox_status status = MIVOX_OK;
    if (input)
        status = mv_batch_spell_row(batch->job, facts[MV_FACT_SECONDS],
                                    same_settings ? "" : "made by an earlier run with other settings",
                                    facts[MV_FACT_WARNINGS], facts[MV_FACT_CELLS], &row);
    if (row)
        add_row(table, input, name, MV_KEPT, row);
    free(row);
    mv_record_clear(&record);
    free(text);
    return status;
}

static int by_entry_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static mivox_status add_earlier_rows(const mv_batch *batch, mv_text *table) {
    const char **names = malloc(batch->files.count * sizeof *names);
    if (!names)
        return mv_fail_memory();
    for (int64_t i = 0; i < batch->files.count; i++)
        names[i] = batch->files.items[i].name;
    qsort((void *)names, batch->files.count, sizeof *names, by_name);
    struct dirent **entries = NULL;
    const int count = scandir(batch->records, &entries, NULL, by_entry_name);
    mivox_status status = count < 0 ? mv_fail_on("read", batch->records) : MIVOX_OK;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!status &&
            !bsearch((const void *)&name, (const void *)names, batch->files.count, sizeof *names, by_name))
            status = add_earlier_row(batch, name, table);
        free(entries[i]);
    }
    free((void *)entries);
    free((void *)names);
    return status;
}

static mivox_status save_table(const mv_batch *batch, const char *path) {
    char *blank;
    MV_TRY(mv_batch_spell_row(batch->job, "", "", "", "", &blank));
    mv_text table = {0};
    mv_text_printf(&table, HEADER "%s\n", batch->job->columns);
    for (int64_t i = 0; i < batch->files.count; i++) {
        const mv_batch_file *file = &batch->files.items[i];
        add_row(&table, file->input, file->name, (mv_batch_outcome)batch->outcomes[i],
                file->row ? file->row : blank);
    }
    free(blank);
    const mivox_status status = add_earlier_rows(batch, &table);
    if (!status)
        return mv_text_save(&table, path);
    mv_text_discard(&table);
    return status;
}

mivox_status mv_batch_write_table(const mv_batch *batch, bool dry) {
    const mv_batch_job *job = batch->job;
    char path[MV_PATH_SIZE], record_path[MV_PATH_SIZE];
    MV_TRY(mv_join_path(path, job->folder, job->summary_name));
    MV_TRY(mv_join_path(record_path, batch->records, job->summary_name));
    mv_record record = {0};
    mv_record_load(record_path, &record);
    if (!record.found && batch->adopts_table)
        mv_record_adopt(&record, job->folder, job->summary_name);
    mv_transaction *suspended;
    mivox_status status = mv_batch_begin(batch, record_path, &record, &suspended);
    if (!status)
        status = dry ? mv_declare_file(path, 0) : save_table(batch, path);
    mv_record_clear(&record);
    return mv_batch_end(suspended, status);
}
