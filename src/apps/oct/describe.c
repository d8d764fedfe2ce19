/* The summary of a scan, for people and as JSON. */
#include <math.h>

#include "apps/oct/results.h"
#include "core/json.h"

static void list_doubtful(const mivox_oct *oct, char text[static 256]) {
    enum { MOST_LISTED = 4 };
    int length = mv_format(text, 256, "doubtful B-scans, %d of %lld:", mv_oct_doubtful_count(oct),
                           (long long)oct->size[2]);
    for (int bscan = 0, listed = 0; bscan < oct->size[2] && listed < MOST_LISTED; bscan++)
        if (*oct->quality[bscan].doubt)
            length += mv_format(text + length, 256 - (size_t)length, "%s %d (%s)", listed++ ? "," : "", bscan,
                                oct->quality[bscan].doubt);
    if (mv_oct_doubtful_count(oct) > MOST_LISTED)
        mv_format(text + length, 256 - (size_t)length, " and more; see quality.csv");
}

void mv_oct_list_cautions(const mivox_oct *oct, const mv_oct_measures *measures, mv_oct_cautions *cautions) {
    const bool has_maps = mv_oct_has_maps(oct) && !oct->spacing_assumed;
    const struct {
        bool applies;
        const char *text;
    } all[] = {
        {has_maps && oct->eye == MV_UNKNOWN,
         "the eye is unknown, so the nasal and temporal sectors are left empty; give --eye"},
        {has_maps && oct->eye != MV_UNKNOWN && oct->nasal_side == MV_UNKNOWN,
         "the B-scans do not run from side to side, so the nasal and temporal sectors are left empty"},
        {oct->pattern == MV_CIRCLE && oct->eye == MV_UNKNOWN,
         "the eye is unknown, so the sectors are left empty; give --eye"},
        {has_maps && oct->order == MV_UNKNOWN, "the order of the B-scans is unknown, so the superior and "
                                               "inferior sectors are left empty; give --first-bscan"},
        {has_maps && !oct->centre_given && isnan(measures->fovea[0]),
         "no foveal pit was found, so the grid is on the middle of the scan; give --centre to move it"},
        {measures->hole.columns > 0,
         "the retina has a hole, which has no lines and is left out of the means"},
    };
    cautions->count = 0;
    if (mv_oct_doubtful_count(oct))
        list_doubtful(oct, cautions->texts[cautions->count++]);
    for (size_t i = 0; i < MV_COUNT(all); i++)
        if (all[i].applies)
            mv_format(cautions->texts[cautions->count++], sizeof *cautions->texts, "%s", all[i].text);
}

static json_t *choice_json(const char *const *names, int choice) {
    return choice == MV_UNKNOWN ? json_null() : json_string(names[choice]);
}

static json_t *layer_json(const mivox_oct *oct, const mv_oct_measures *measures, int layer) {
    json_t *json = json_pack("{so so}", "mean_um", mv_json_number(measures->mean[layer]), "centre_um",
                             mv_json_number(measures->at_centre[layer]));
    const int error = MV_ERRORS + layer;
    mv_json_add(&json, "mean_uncertainty_um", mv_json_number(measures->mean[error]));
    if (mv_oct_has_maps(oct)) {
        mv_json_add(&json, "etdrs_mm3", mv_json_number(mv_etdrs_total_volume(measures, layer)));
        mv_json_add(&json, "etdrs_um", mv_json_numbers(measures->etdrs[layer], MV_SECTORS, mv_etdrs_names));
        mv_json_add(&json, "etdrs_uncertainty_um",
                    mv_json_numbers(measures->etdrs[error], MV_SECTORS, mv_etdrs_names));
    } else if (oct->pattern == MV_CIRCLE) {
        mv_json_add(&json, "sectors_um",
                    mv_json_numbers(measures->circle[layer], MV_SECTORS, mv_circle_names));
        mv_json_add(&json, "sectors_uncertainty_um",
                    mv_json_numbers(measures->circle[error], MV_SECTORS, mv_circle_names));
    }
    return json;
}

static json_t *fluid_json(const mivox_oct *oct, const mv_oct_measures *measures, int kind) {
    const mv_oct_amount *amount = &measures->fluid[kind];
    json_t *json = json_pack("{sI}", "pixels", (json_int_t)amount->pixels);
    if (mv_oct_has_maps(oct)) {
        mv_json_add(&json, "mm3", mv_json_number(amount->volume));
        mv_json_add(&json, "etdrs_mm3",
                    mv_json_numbers(measures->volumes[MV_HEIGHTS + kind], MV_SECTORS, mv_etdrs_names));
    } else {
        mv_json_add(&json, "mm2", mv_json_number(amount->area));
    }
    return json;
}

static json_t *opening_json(const mv_oct_opening *opening, bool has_cup) {
    if (!opening->columns)
        return json_null();
    json_t *json = json_pack("{so sI so so}", "centre", mv_json_numbers(opening->centre, 2, NULL), "columns",
                             (json_int_t)opening->columns, "width_um", mv_json_number(opening->width),
                             "area_mm2", mv_json_number(opening->area));
    if (has_cup)
        mv_json_add(&json, "cup_depth_um", mv_json_number(opening->cup_depth));
    return json;
}

void mv_oct_json(const mivox_oct *oct, const mv_oct_measures *measures, mv_text *text) {
    json_t *json = json_object(), *layers = json_object(), *fluid = json_object();
    for (int kind = 0; kind < MV_FLUIDS; kind++)
        mv_json_add(&fluid, mv_oct_fluid_names[kind], fluid_json(oct, measures, kind));
    for (int layer = 0; layer < MV_LAYERS; layer++)
        mv_json_add(&layers, mivox_oct_layer_name(layer), layer_json(oct, measures, layer));
    const double size[3] = {(double)oct->size[0], (double)oct->size[1], (double)oct->size[2]};
    mv_json_add(&json, "size", mv_json_numbers(size, 3, NULL));
    mv_json_add(&json, "spacing_um",
                oct->spacing_assumed ? json_null()
                                     : mv_json_numbers(oct->um, oct->size[2] > 1 ? 3 : 2, NULL));
    mv_json_add(&json, "spacing_assumed", json_boolean(oct->spacing_assumed));
    mv_json_add(&json, "pattern", choice_json(mv_oct_pattern_names, (int)oct->pattern));
    mv_json_add(&json, "eye", choice_json(mv_oct_eye_names, oct->eye));
    mv_json_add(&json, "first_bscan", choice_json(mv_oct_order_names, oct->order));
    mv_json_add(&json, "device", json_string(oct->device));
    mv_json_add(&json, "ms", mv_json_number(oct->search_ms));
    mv_json_add(&json, "quality", json_real(round(measures->quality * 1000) / 1000));
    mv_json_add(&json, "uncertainty_pixels", mv_json_number(measures->uncertainty));
    mv_json_add(&json, "uncertainty_um", mv_json_number(mv_oct_uncertainty_um(oct, measures)));
    mv_json_add(&json, "corrected_depths", json_integer(oct->corrected_count));
    mv_json_add(&json, "doubtful_bscans", json_integer(mv_oct_doubtful_count(oct)));
    mv_json_add(&json, "empty_bscans", json_integer(oct->size[2] - mv_oct_usable_count(oct)));
    mv_json_add(&json, "fovea",
                isnan(measures->fovea[0]) ? json_null() : mv_json_numbers(measures->fovea, 2, NULL));
    mv_json_add(&json, "centre", mv_json_numbers(measures->centre, 2, NULL));
    mv_json_add(&json, "hole", opening_json(&measures->hole, false));
    mv_json_add(&json, "disc", opening_json(&measures->disc, true));
    mv_json_add(&json, "fluid", fluid);
    mv_json_add(&json, "layers", layers);
    mv_json_write(text, json, 6);
}

static void plain_figure(mv_text *text, const char *name, double number, int decimals, const char *unit) {
    if (isfinite(number))
        mv_text_printf(text, "%-18s %.*f %s\n", name, decimals, number, unit);
}

static void plain_opening(mv_text *text, const char *name, const mv_oct_opening *opening) {
    if (opening->columns)
        plain_figure(text, name, isnan(opening->width) ? (double)opening->columns : opening->width, 0,
                     isnan(opening->width) ? "columns wide" : "um wide");
}

static void plain(const mivox_oct *oct, const mv_oct_measures *measures, mv_text *text) {
    mv_text_printf(text, "%-18s %lld, in %.1f ms on %s\n", "B-scans", (long long)oct->size[2], oct->search_ms,
                   oct->device);
    mv_text_printf(text, "%-18s %d\n", "doubtful B-scans", mv_oct_doubtful_count(oct));
    plain_figure(text, "expected error", measures->uncertainty * (oct->spacing_assumed ? 1 : oct->um[1]), 1,
                 oct->spacing_assumed ? "pixels" : "um");
    if (isfinite(measures->fovea[0]))
        mv_text_printf(text, "%-18s column %.0f, B-scan %.4g\n", "fovea", measures->fovea[0],
                       measures->fovea[1]);
    plain_figure(text, "mean thickness", measures->mean[MV_TOTAL], 1, "um");
    plain_figure(text, "at the centre", measures->at_centre[MV_TOTAL], 1, "um");
    plain_figure(text, "central 1 mm", measures->etdrs[MV_TOTAL][0], 1, "um");
    plain_figure(text, "volume in 6 mm", mv_etdrs_total_volume(measures, MV_TOTAL), 2, "mm3");
    plain_figure(text, "nerve fibre layer", measures->circle[MV_RNFL][0], 1, "um");
    plain_opening(text, "macular hole", &measures->hole);
    plain_opening(text, "optic disc", &measures->disc);
    for (int kind = 0; kind < MV_FLUIDS; kind++) {
        const mv_oct_amount *amount = &measures->fluid[kind];
        if (!amount->pixels)
            continue;
        plain_figure(text, mv_oct_fluid_names[kind], amount->volume, 4, "mm3 of fluid");
        plain_figure(text, mv_oct_fluid_names[kind], amount->area, 4, "mm2 of fluid");
        plain_figure(text, mv_oct_fluid_names[kind], oct->spacing_assumed ? (double)amount->pixels : NAN, 0,
                     "pixels of fluid");
    }
}

mivox_status mivox_oct_describe(mivox_context *context, const mivox_oct *oct, mivox_text_format format,
                                char **text) {
    MV_REQUIRE(context);
    MV_REQUIRE(oct);
    MV_REQUIRE(text);
    mv_oct_measures measures;
    mv_oct_measure(oct, &measures);
    mv_text built = {0};
    (format == MIVOX_JSON ? mv_oct_json : plain)(oct, &measures, &built);
    return mv_text_finish(&built, text);
}
