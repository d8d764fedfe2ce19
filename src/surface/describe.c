/* A surface's figures, for people and as JSON. */
#include <math.h>

#include <mivox/surface.h>

#include "core/json.h"

mivox_status mivox_surface_describe(mivox_surface *surface, mivox_text_format format, char **text) {
    MV_REQUIRE(surface);
    MV_REQUIRE(text);
    const float *coordinates;
    const uint32_t *corners;
    int64_t vertices, triangles;
    double area, volume;
    MV_TRY(mivox_points_coordinates(mivox_surface_vertices(surface), &coordinates, &vertices));
    MV_TRY(mivox_surface_triangles(surface, &corners, &triangles));
    MV_TRY(mivox_surface_measure(surface, &area, &volume));
    mv_text built = {0};
    if (format == MIVOX_JSON)
        mv_json_write(&built,
                      json_pack("{sI sI so so}", "vertices", (json_int_t)vertices, "triangles",
                                (json_int_t)triangles, "area_mm2", mv_json_number(area), "volume_ml",
                                mv_json_number(volume / 1000)),
                      7);
    else if (isnan(area))
        mv_text_printf(&built, "vertices   %lld\ntriangles  %lld\n", (long long)vertices,
                       (long long)triangles);
    else
        mv_text_printf(&built, "vertices   %lld\ntriangles  %lld\narea       %.7g mm2\nvolume     %.7g mL\n",
                       (long long)vertices, (long long)triangles, area, volume / 1000);
    return mv_text_finish(&built, text);
}
