/* A task's summary, for people and for scripts. */
#include <inttypes.h>

#include "apps/fdot/model.h"
#include "engine/device_set.h"

enum { MOST_LISTED = 10 };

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
        mv_text_printf(text, "target %.0f: at %.2f, %.2f, %.2f mm, amount %.3g mm2\n", row->number,
                       row->world[0], row->world[1], row->world[2], row->amount);
    }
    if (rows > MOST_LISTED)
        mv_text_printf(text, "and %" PRId64 " more\n", rows - MOST_LISTED);
}

mivox_status mivox_fdot_describe(const mivox_fdot *model, mivox_text_format format, char **text) {
    MV_REQUIRE(text);
    *text = NULL;
    MV_TRY(mv_fdot_need_findings(model));
    mv_text built = {0};
    (format == MIVOX_JSON ? mv_fdot_json : describe_plainly)(model, &built);
    return mv_text_finish(&built, text);
}
