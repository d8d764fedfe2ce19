/* The summary of a scan, for people and as JSON. */
#include <math.h>

#include "apps/oct/results.h"

static void list_doubtful(const mivox_oct *oct, char text[static 256]) {
    enum { MOST_LISTED = 4 };
    int length =
        mv_format(text, 256, "doubtful B-scans, %d of %lld:", oct->doubtful_count, (long long)oct->size[2]);
    for (int bscan = 0, listed = 0; bscan < oct->size[2] && listed < MOST_LISTED; bscan++)
        if (*oct->quality[bscan].doubt)
            length += mv_format(text + length, 256 - (size_t)length, "%s %d (%s)", listed++ ? "," : "", bscan,
                                oct->quality[bscan].doubt);
    if (oct->doubtful_count > MOST_LISTED)
        mv_format(text + length, 256 - (size_t)length, " and more; see quality.csv");
}

void mv_oct_list_cautions(const mivox_oct *oct, const mv_oct_measures *measures, mv_oct_cautions *cautions) {
    const bool has_maps = mv_oct_has_maps(oct);
    const struct {
        bool applies;
        const char *text;
    } all[] = {
        {has_maps && oct->eye == MV_UNKNOWN,
         "the eye is unknown, so the nasal and temporal sectors are left empty; give --eye"},
        {oct->pattern == MV_CIRCLE && oct->eye == MV_UNKNOWN,
         "the eye is unknown, so the sectors are left empty; give --eye"},
        {has_maps && oct->order == MV_UNKNOWN, "the order of the B-scans is unknown, so the superior and "
                                               "inferior sectors are left empty; give --first-bscan"},
        {has_maps && !oct->centre_given && isnan(measures->fovea[0]),
         "no foveal pit was found, so the grid is on the middle of the scan; give --centre to move it"},
    };
    cautions->count = 0;
    if (oct->doubtful_count)
        list_doubtful(oct, cautions->texts[cautions->count++]);
    for (size_t i = 0; i < MV_COUNT(all); i++)
        if (all[i].applies)
            mv_format(cautions->texts[cautions->count++], sizeof *cautions->texts, "%s", all[i].text);
}

static void json_number(mv_text *text, double number) {
    if (isfinite(number))
        mv_text_printf(text, "%.6g", number);
    else
        mv_text_printf(text, "null");
}

/* An array, or with `names` an object. */
static void json_numbers(mv_text *text, const char *key, const char *const *names, const double *numbers,
                         int count) {
    mv_text_printf(text, "\"%s\": %s", key, names ? "{" : "[");
    for (int i = 0; i < count; i++) {
        mv_text_printf(text, "%s", i ? ", " : "");
        if (names)
            mv_text_printf(text, "\"%s\": ", names[i]);
        json_number(text, numbers[i]);
    }
    mv_text_printf(text, "%s", names ? "}" : "]");
}

static void json_choice(mv_text *text, const char *key, const char *const *names, int choice) {
    if (choice == MV_UNKNOWN)
        mv_text_printf(text, "  \"%s\": null,\n", key);
    else
        mv_text_printf(text, "  \"%s\": \"%s\",\n", key, names[choice]);
}

static void json_layer(const mivox_oct *oct, const mv_oct_measures *measures, int layer, mv_text *text) {
    mv_text_printf(text, "    \"%s\": {\"mean_um\": ", mivox_oct_layer_name(layer));
    json_number(text, measures->mean[layer]);
    mv_text_printf(text, ", \"centre_um\": ");
    json_number(text, measures->at_centre[layer]);
    if (mv_oct_has_maps(oct)) {
        mv_text_printf(text, ", \"etdrs_mm3\": ");
        json_number(text, mv_etdrs_total_volume(measures, layer));
        mv_text_printf(text, ", ");
        json_numbers(text, "etdrs_um", mv_etdrs_names, measures->etdrs[layer], MV_SECTORS);
    } else if (oct->pattern == MV_CIRCLE) {
        mv_text_printf(text, ", ");
        json_numbers(text, "sectors_um", mv_circle_names, measures->circle[layer], MV_SECTORS);
    }
    mv_text_printf(text, "}%s\n", layer < MV_TOTAL ? "," : "");
}

void mv_oct_json(const mivox_oct *oct, const mv_oct_measures *measures, mv_text *text) {
    mv_text_printf(text, "{\n  \"size\": [%lld, %lld, %lld],\n  ", (long long)oct->size[0],
                   (long long)oct->size[1], (long long)oct->size[2]);
    json_numbers(text, "spacing_um", NULL, oct->um, oct->size[2] > 1 ? 3 : 2);
    mv_text_printf(text, ",\n  \"spacing_assumed\": %s,\n", oct->spacing_assumed ? "true" : "false");
    json_choice(text, "pattern", mv_oct_pattern_names, (int)oct->pattern);
    json_choice(text, "eye", mv_oct_eye_names, oct->eye);
    json_choice(text, "first_bscan", mv_oct_order_names, oct->order);
    mv_text_printf(text, "  \"device\": \"%s\",\n  \"ms\": %.2f,\n  \"quality\": %.3f,\n", oct->device,
                   oct->search_ms, measures->quality);
    mv_text_printf(text, "  \"doubtful_bscans\": %d,\n  \"empty_bscans\": %lld,\n  ", oct->doubtful_count,
                   (long long)oct->size[2] - oct->usable_count);
    if (isnan(measures->fovea[0]))
        mv_text_printf(text, "\"fovea\": null");
    else
        json_numbers(text, "fovea", NULL, measures->fovea, 2);
    mv_text_printf(text, ",\n  ");
    json_numbers(text, "centre", NULL, measures->centre, 2);
    mv_text_printf(text, ",\n  \"layers\": {\n");
    for (int layer = 0; layer < MV_LAYERS; layer++)
        json_layer(oct, measures, layer, text);
    mv_text_printf(text, "  }\n}\n");
}

static void plain_figure(mv_text *text, const char *name, double number, int decimals, const char *unit) {
    if (isfinite(number))
        mv_text_printf(text, "%-18s %.*f %s\n", name, decimals, number, unit);
}

static void plain(const mivox_oct *oct, const mv_oct_measures *measures, mv_text *text) {
    mv_text_printf(text, "%-18s %lld, in %.1f ms on %s\n", "B-scans", (long long)oct->size[2], oct->search_ms,
                   oct->device);
    mv_text_printf(text, "%-18s %.2f, with %d doubtful\n", "quality", measures->quality, oct->doubtful_count);
    if (isfinite(measures->fovea[0]))
        mv_text_printf(text, "%-18s column %.0f, B-scan %.4g\n", "fovea", measures->fovea[0],
                       measures->fovea[1]);
    plain_figure(text, "mean thickness", measures->mean[MV_TOTAL], 1, "um");
    plain_figure(text, "at the centre", measures->at_centre[MV_TOTAL], 1, "um");
    plain_figure(text, "central 1 mm", measures->etdrs[MV_TOTAL][0], 1, "um");
    plain_figure(text, "volume in 6 mm", mv_etdrs_total_volume(measures, MV_TOTAL), 2, "mm3");
    plain_figure(text, "nerve fibre layer", measures->circle[MV_RNFL][0], 1, "um");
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
