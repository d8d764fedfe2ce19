/* measure and compare on many files. */
#include <mivox/io.h>
#include <mivox/measure.h>

#include "core/options.h"
#include "core/patterns.h"
#include "io/formats.h"
#include "measure/compare/compare.h"
#include "measure/measure.h"
#include "pipeline/partners.h"
#include "pipeline/tabulate.h"

typedef struct cohort {
    bool compares;
    mivox_options *each, *read_options, *partner_options;
    const char *partner, *names; /* the files of the labels or the reference, and of their names; or NULL */
    mivox_image *common;         /* the partner of every input, if its name holds no pattern */
} cohort;

static mivox_status read_partner(const cohort *self, mivox_context *context, mv_subject input,
                                 mivox_image **partner) {
    char path[MV_PATH_SIZE];
    *partner = mivox_image_retain(self->common);
    if (*partner || !self->partner)
        return MIVOX_OK;
    MV_TRY(mv_fill_pattern(path, self->partner, input));
    MV_TRY(mivox_read(context, path, self->partner_options, partner));
    if (!self->names)
        return MIVOX_OK;
    MV_TRY(mv_fill_pattern(path, self->names, input));
    return mivox_read_label_names(*partner, path);
}

static mivox_status read_pair(const void *shared, mivox_context *context, mv_subject input,
                              mivox_image *images[2]) {
    const cohort *self = shared;
    MV_TRY(mivox_read(context, input.path, self->compares ? self->partner_options : self->read_options,
                      &images[0]));
    return read_partner(self, context, input, &images[1]);
}

static mivox_status make_table(void *shared, mivox_context *context, const char *input,
                               mivox_image *images[2], char **csv) {
    cohort *self = shared;
    MV_TRY(mivox_options_set(self->each, "input", input));
    if (self->compares)
        return mivox_compare(context, images[0], images[1], self->each, csv);
    if (images[1])
        MV_TRY(mivox_options_set_image(self->each, "labels", images[1]));
    return mivox_measure(context, images[0], self->each, csv);
}

/* Sorts the options, and checks them: wrong usage is no fault of a file. */
static mivox_status prepare(cohort *self, mivox_context *context, const mivox_options *read_options,
                            const mivox_options *options) {
    MV_TRY(mv_check_read_options(read_options));
    MV_TRY(mivox_options_create(&self->each));
    MV_TRY(mivox_options_create(&self->read_options));
    MV_TRY(mivox_options_create(&self->partner_options));
    MV_TRY(mv_options_merge(self->read_options, read_options));
    MV_TRY(mv_options_merge(self->partner_options, read_options));
    MV_TRY(mivox_options_set(self->partner_options, "partner", "1"));
    for (int i = 0; options && i < options->count; i++) {
        const mv_option *option = &options->entries[i];
        if (strcmp(option->name, "names") == 0) {
            self->names = option->text;
        } else if (strcmp(option->name, "labels") == 0 && !self->compares) {
            self->partner = option->image ? NULL : option->text;
            self->common = mivox_image_retain(option->image);
        } else if (strcmp(option->name, "list") != 0) {
            MV_TRY(mivox_options_set(self->each, option->name, option->text));
        }
    }
    MV_TRY(self->compares ? mv_check_compare_options(self->each) : mv_check_measure_options(self->each));
    if (self->names && !self->partner)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "names has no effect without a file of labels");
    if (!self->partner || mv_has_placeholder(self->partner) ||
        (self->names && mv_has_placeholder(self->names)))
        return MIVOX_OK;
    return read_partner(self, context, (mv_subject){.path = "."}, &self->common);
}

static mivox_status tabulate(cohort *self, mivox_context *context, const char *const *inputs, size_t count,
                             const mivox_options *read_options, const mivox_options *options, char **csv) {
    const mv_option *list = mv_options_find(options, "list");
    *csv = NULL;
    mivox_status status = mv_team_agree(context, prepare(self, context, read_options, options));
    if (!status)
        status = mv_tabulate(context, inputs, count, list ? list->text : NULL,
                             &(mv_table_job){read_pair, make_table, self}, csv);
    mivox_options_destroy(self->each);
    mivox_options_destroy(self->read_options);
    mivox_options_destroy(self->partner_options);
    mivox_image_release(self->common);
    return status;
}

mivox_status mivox_measure_files(mivox_context *context, const char *const *inputs, size_t count,
                                 const mivox_options *read_options, const mivox_options *options,
                                 char **csv) {
    MV_REQUIRE(context);
    MV_REQUIRE(inputs || !count);
    MV_REQUIRE(csv);
    return tabulate(&(cohort){0}, context, inputs, count, read_options, options, csv);
}

mivox_status mivox_compare_files(mivox_context *context, const char *const *inputs, size_t count,
                                 const char *reference, const mivox_options *read_options,
                                 const mivox_options *options, char **csv) {
    MV_REQUIRE(context);
    MV_REQUIRE(inputs || !count);
    MV_REQUIRE(reference);
    MV_REQUIRE(csv);
    return tabulate(&(cohort){.compares = true, .partner = reference}, context, inputs, count, read_options,
                    options, csv);
}
