/* Listing and converting all the DICOM series of a folder, whose files are parsed once. */
#include <mivox/io.h>

#include "core/json.h"
#include "core/options.h"
#include "core/transaction.h"
#include "io/folder.h"
#include "io/formats/dicom/study.h"

enum { FORMAT, COMPRESSION, OVERWRITE, PARAM_COUNT };

static const mv_param params[PARAM_COUNT + 1] = {
    [FORMAT] = {"format", MV_PARAM_TEXT, "the files' ending", .fallback = "nii.gz"},
    [COMPRESSION] = {"compression", MV_PARAM_INTEGER, "the compression level", .low = 0, .high = 9},
    [OVERWRITE] = MV_OVERWRITE_PARAM,
};

typedef struct opened_folder {
    mv_value options[MV_READ_OPTION_COUNT];
    mv_reading reading;
    mv_path_list paths;
    mv_study study;
} opened_folder;

/* Start from {0}, and close it in any case. */
static mivox_status open_folder(mivox_context *context, const char *path, const mivox_options *options,
                                opened_folder *folder) {
    MV_TRY(mv_parse_read_options(options, folder->options));
    folder->reading = (mv_reading){
        .context = context, .options = folder->options, .input = {.descriptor = -1, .path = path}};
    MV_TRY(mv_list_tree(context, path, &folder->paths));
    MV_TRY(mv_study_open(&folder->reading, folder->paths.items, folder->paths.count, &folder->study));
    for (i64 i = 0; i < folder->study.count && !folder->study.series.count; i++)
        if (folder->study.files[i].status)
            return mv_fail(folder->study.files[i].status, "%s: %s", path, folder->study.files[i].message);
    return folder->study.series.count
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_DATA, "%s: the folder holds no DICOM images", path);
}

static void close_folder(opened_folder *folder) {
    mv_study_discard(&folder->study);
    mv_path_list_discard(&folder->paths);
}

static json_t *series_json(const mv_series *series) {
    const mv_dicom *file = *series->files;
    json_t *json = json_object();
    mv_json_add(&json, "series", mv_json_string(series->key));
    mv_json_add(&json, "uid", mv_json_string(file->series_uid));
    mv_json_add(&json, "modality", mv_json_string(file->modality));
    mv_json_add(&json, "description", mv_json_string(file->description));
    mv_json_add(&json, "columns", mv_json_number((double)file->width));
    mv_json_add(&json, "rows", mv_json_number((double)file->height));
    mv_json_add(&json, "frames", mv_json_number((double)series->frames));
    mv_json_add(&json, "files", mv_json_number((double)series->count));
    mv_json_add(&json, "first_file", mv_json_string(file->path));
    mv_json_add(&json, "error", mv_json_string(series->damaged ? series->damaged->message : NULL));
    return json;
}

static void list_series(const mv_study *study, mivox_text_format format, mv_text *text) {
    const mv_series *end = study->series.items + study->series.count;
    if (format == MIVOX_JSON) {
        json_t *list = json_array();
        for (const mv_series *series = study->series.items; series < end; series++)
            mv_json_add(&list, NULL, series_json(series));
        mv_json_write(text, list, 17);
        return;
    }
    mv_text_printf(text, "series  modality  columns   rows  frames  description\n");
    for (const mv_series *series = study->series.items; series < end; series++) {
        const mv_dicom *file = *series->files;
        mv_text_printf(text, "%-7s %-9s %7lld %6lld %7lld  %s%s\n", series->key, file->modality,
                       (long long)file->width, (long long)file->height, (long long)series->frames,
                       file->description, series->damaged ? " (cannot be read)" : "");
    }
}

mivox_status mivox_list_series(mivox_context *context, const char *folder, mivox_text_format format,
                               char **text) {
    MV_REQUIRE(context);
    MV_REQUIRE(folder);
    MV_REQUIRE(text);
    opened_folder opened = {0};
    mv_text list = {0};
    const mivox_status status = open_folder(context, folder, NULL, &opened);
    if (!status)
        list_series(&opened.study, format, &list);
    close_folder(&opened);
    return status ? status : mv_text_finish(&list, text);
}

typedef struct conversion {
    opened_folder folder;
    const char *out;
    mv_value values[PARAM_COUNT];
    mivox_options *write_options;
    MV_LIST(const mv_series *) chosen;
} conversion;

static mivox_status choose_series(conversion *work) {
    const mv_study *study = &work->folder.study;
    const char *rest = work->folder.options[MV_READ_SERIES].text;
    for (i64 i = 0; !rest && i < study->series.count; i++)
        MV_TRY(MV_APPEND(work->chosen, &study->series.items[i]));
    for (; rest; rest = strchr(rest, ',') ? strchr(rest, ',') + 1 : NULL) {
        char key[MV_DICOM_TEXT];
        const mv_series *series;
        mv_format(key, sizeof key, "%.*s", (int)strcspn(rest, ","), rest);
        MV_TRY(mv_study_find(study, key, &series));
        MV_TRY(MV_APPEND(work->chosen, series));
    }
    return MIVOX_OK;
}

static mivox_status output_of(const conversion *work, const mv_series *series,
                              char path[static MV_PATH_SIZE]) {
    const char *ending = work->values[FORMAT].text;
    char name[MV_PATH_SIZE];
    mv_format(name, sizeof name, "%s.%s", series->key, ending + (*ending == '.'));
    int index;
    const mv_file_format *format = mv_format_of_name(name, &index);
    if (!format || index >= format->written_endings || strchr(name, '/'))
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "format must be an ending that mivox writes, such as nii.gz, not '%s'", ending);
    return mv_join_path(path, work->out, name);
}

/* Files of other series, from an earlier run, stay. */
static mivox_status declare_outputs(const conversion *work) {
    const int compression = work->values[COMPRESSION].given ? (int)work->values[COMPRESSION].integer : -1;
    for (i64 i = 0; i < work->chosen.count; i++) {
        char path[MV_PATH_SIZE], partner[MV_PATH_SIZE];
        MV_TRY(output_of(work, work->chosen.items[i], path));
        MV_TRY(mv_partner_path(partner, path, compression));
        const char *const names[] = {mv_base_name(path), *partner ? mv_base_name(partner) : NULL, NULL};
        MV_TRY(mv_declare_results(work->out, &(mv_results){.names = names}));
    }
    return MIVOX_OK;
}

static mivox_status convert_one(const conversion *work, const mv_series *series, bool *refused) {
    const mv_reading *reading = &work->folder.reading;
    char path[MV_PATH_SIZE];
    MV_TRY(output_of(work, series, path));
    mivox_image *image = NULL;
    mivox_status status = mv_study_read(&work->folder.study, series, &image);
    if (!status)
        status = mv_finish_reading(reading->context, reading->input.path, reading->options, &image);
    *refused = status == MIVOX_ERROR_DATA || status == MIVOX_ERROR_UNSUPPORTED;
    if (*refused)
        mv_warn(reading->context, "series %s: %s", series->key, mivox_error_message());
    if (!status)
        status = mivox_write(reading->context, image, path, work->write_options);
    mivox_image_release(image);
    return *refused ? MIVOX_OK : status;
}

static mivox_status convert_all(conversion *work) {
    MV_TRY(mivox_options_create(&work->write_options));
    if (work->values[COMPRESSION].given)
        MV_TRY(mivox_options_set(work->write_options, "compression", work->values[COMPRESSION].text));
    MV_TRY(choose_series(work));
    MV_TRY(declare_outputs(work));
    long long failures = 0;
    for (i64 i = 0; i < work->chosen.count; i++) {
        bool refused;
        MV_TRY(convert_one(work, work->chosen.items[i], &refused));
        failures += refused;
    }
    if (!failures)
        return MIVOX_OK;
    if (failures < work->chosen.count)
        MV_TRY(mv_commit(mv_transaction_current()));
    return mv_fail(MIVOX_ERROR_DATA, "%lld of %lld series could not be converted", failures,
                   (long long)work->chosen.count);
}

mivox_status mivox_convert_series(mivox_context *context, const char *folder, const char *out,
                                  const mivox_options *read_options, const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(folder);
    MV_REQUIRE(out);
    conversion work = {.out = out};
    MV_TRY(mv_params_parse(params, options, work.values));
    MV_TRY(mv_transaction_begin(work.values[OVERWRITE].integer));
    mivox_status status = open_folder(context, folder, read_options, &work.folder);
    if (!status)
        status = convert_all(&work);
    close_folder(&work.folder);
    mivox_options_destroy(work.write_options);
    MV_DISCARD(work.chosen);
    return mivox_transaction_end(status);
}
