/* A task's summary, for people and for scripts. */
#include <inttypes.h>

#include "apps/fdot/model.h"
#include "engine/device_set.h"

enum { MOST_LISTED = 10 };

mv_optics mv_fdot_mean_optics(const mivox_fdot *model) {
    double mua = 0, musp = 0;
    for (i32 cell = 0; cell < model->body.count; cell++) {
        mua += mv_tissue_of(&model->body, cell)->optics->mua;
        musp += mv_tissue_of(&model->body, cell)->optics->musp;
    }
    return (mv_optics){(f32)(mua / model->body.count), (f32)(musp / model->body.count)};
}

static void add_fit(const mivox_fdot *model, mv_text *text) {
    const mv_findings *found = &model->findings;
    const mv_optics optics = mv_fdot_mean_optics(model);
    mv_text_printf(text,
                   ",\n  \"misfit_percent\": %.4g,\n  \"decay_factor\": %.5g,\n  \"mean_mua\": %.5g,\n  "
                   "\"mean_musp\": %.5g,\n"
                   "  \"leakage\": %.5g,\n  \"dark_level\": %.5g,\n  \"background_per_mm\": {",
                   found->misfit, model->decay_factor, optics.mua, optics.musp, found->stray[MV_LEAKAGE],
                   found->stray[MV_DARK]);
    for (int k = 0; k < model->background_count; k++)
        mv_text_printf(text, "%s\"%d\": %.5g", k ? ", " : "", (int)mv_max(model->background_labels[k], 1),
                       found->stray[MV_BACKGROUND + k]);
    mv_text_printf(text, "}");
}

void mv_fdot_json(const mivox_fdot *model, mv_text *text) {
    const mv_findings *found = &model->findings;
    const mv_light_record record = mv_fdot_record(model);
    const mivox_geometry *grid = &model->body.grid;
    mv_text_printf(text, "{\n  \"task\": \"%s\",\n  \"devices\": [", found->task);
    size_t peak = 0;
    for (int i = 0; i < model->shard_count; i++) {
        mv_text_printf(text, "%s\"%s\"", i ? ", " : "",
                       mv_device_name(model->shards[i].workspace.scope.device));
        peak = (size_t)mv_max((i64)peak, (i64)model->shards[i].workspace.scope.peak_bytes);
    }
    mv_text_printf(
        text,
        "],\n  \"ranks\": %d,\n  \"size\": [%" PRId64 ", %" PRId64 ", %" PRId64 "],\n"
        "  \"spacing\": [%.9g, %.9g, %.9g],\n  \"tissue_voxels\": %d,\n  \"index\": %.6g,\n"
        "  \"robin\": %.7g,\n"
        "  \"sources\": %d,\n  \"detectors\": %d,\n  \"iterations\": %d,\n  \"lattice_steps\": %" PRId64 ",\n"
        "  \"peak_bytes\": %zu,\n  \"grid_ms\": %.3f,\n  \"fields_ms\": %.3f,\n  \"solving_ms\": %.3f",
        model->context->team.size, grid->size[0], grid->size[1], grid->size[2], grid->spacing[0],
        grid->spacing[1], grid->spacing[2], model->body.count, model->body.index, model->body.robin,
        model->sources.count, model->detectors.count, record.iterations, record.lattice_steps, peak,
        model->grid_ms, found->fields_ms, record.solving_ms);
    if (found->frames)
        mv_text_printf(text, ",\n  \"frames\": %d,\n  \"rounds\": %d,\n  \"first_frame_ms\": %.3f",
                       found->frames, found->rounds, found->first_frame_ms);
    if (found->frames)
        add_fit(model, text);
    if (found->frames > 1)
        mv_text_printf(text, ",\n  \"further_frame_ms\": %.3f", found->later_frames_ms / (found->frames - 1));
    mv_text_printf(text, ",\n  \"warnings\": [");
    for (int i = 0; i < model->warning_count; i++) {
        mv_text_printf(text, "%s", i ? ", " : "");
        mv_text_json(text, model->warnings[i]);
    }
    mv_text_printf(text, "]\n}\n");
}

static void describe_plainly(const mivox_fdot *model, mv_text *text) {
    const mv_findings *found = &model->findings;
    const i64 *size = model->body.grid.size;
    mv_text_printf(
        text, "%d sources and %d detectors on %" PRId64 "x%" PRId64 "x%" PRId64 " voxels: %.0f ms on %s%s\n",
        model->sources.count, model->detectors.count, size[0], size[1], size[2],
        model->grid_ms + found->fields_ms + found->first_frame_ms + found->later_frames_ms,
        mv_device_name(model->shards->workspace.scope.device),
        model->shard_count * model->context->team.size > 1 ? " and others" : "");
    i64 rows;
    const mv_target_row *row = (const mv_target_row *)mv_fdot_table(model, "targets", &rows);
    if (found->frames && !rows)
        mv_text_printf(text, "no targets\n");
    for (i64 i = 0; i < mv_min(rows, MOST_LISTED); i++, row++) {
        if (found->frames > 1)
            mv_text_printf(text, "frame %.0f, ", row->frame);
        mv_text_printf(text, "target %.0f: at %.2f, %.2f, %.2f mm (+-%.2f), amount %.3g mm2 (+-%.0f%%)",
                       row->number, row->world[0], row->world[1], row->world[2], row->position_sd,
                       row->amount, ceil(100 * row->amount_sd / row->amount));
        if (found->calibration)
            mv_text_printf(text, ", or %.3g pmol", row->pmol);
        mv_text_printf(text, "\n");
    }
    if (rows > MOST_LISTED)
        mv_text_printf(text, "and %" PRId64 " more\n", rows - MOST_LISTED);
    const mv_optics optics = mv_fdot_mean_optics(model);
    if (found->frames)
        mv_text_printf(
            text, "misfit %.1f%%, with mua %.3g/mm and musp %.3g/mm%s, background %.2g/mm and leakage %.2g\n",
            found->misfit, optics.mua, optics.musp, model->decay_factor != 1 ? " (refined)" : "",
            found->stray[MV_BACKGROUND], found->stray[MV_LEAKAGE]);
}

mivox_status mivox_fdot_describe(const mivox_fdot *model, mivox_text_format format, char **text) {
    MV_REQUIRE(text);
    *text = NULL;
    MV_TRY(mv_fdot_need_findings(model));
    mv_text built = {0};
    (format == MIVOX_JSON ? mv_fdot_json : describe_plainly)(model, &built);
    return mv_text_finish(&built, text);
}
