/* The drawing kit. Given a file name, this program instead writes a sample report for test_report.py. */
#include <math.h>
#include <string.h>

#include "core/context.h"
#include "render/markup.h"
#include "render/report.h"
#include "unit.h"

static mv_colour pixel(const mv_canvas *canvas, int x, int y) {
    const u8 *at = canvas->pixels + 3 * (y * canvas->width + x);
    return (mv_colour)(at[0] << 16 | at[1] << 8 | at[2]);
}

TEST(shapes_are_smooth_and_clipped) {
    mv_canvas canvas;
    assert_fails(mv_canvas_create(&canvas, 0, 5, MV_BLACK), MIVOX_ERROR_DATA, "0x5");
    assert_ok(mv_canvas_create(&canvas, 9, 9, MV_BLACK));
    mv_canvas_line(&canvas, 0, NAN, 9, 9, 3, MV_WHITE);
    mv_canvas_circle(&canvas, NAN, 1e300, INFINITY, 1, MV_WHITE);
    mv_canvas_text(&canvas, -1e12, 4, &(mv_lettering){.height = 12, .colour = MV_WHITE}, "far \xC2\xB5");
    for (int i = 0; i < 81; i++)
        assert_int_equal(pixel(&canvas, i % 9, i / 9), MV_BLACK);
    mv_canvas_line(&canvas, -1024, 2.5, 1024, 2.5, 1, MV_WHITE);
    mv_canvas_line(&canvas, -1024, 6, 1024, 6, 1, 0xFF0000);
    const mv_colour column[9] = {0, 0, MV_WHITE, 0, 0, 0x800000, 0x800000, 0, 0};
    for (int y = 0; y < 9; y++)
        assert_int_equal(pixel(&canvas, 4, y), column[y]);
    mv_canvas_destroy(&canvas);
}

TEST(painting_interpolates_and_keeps_gaps) {
    mv_canvas canvas;
    assert_ok(mv_canvas_create(&canvas, 6, 1, 0x0000FF));
    mv_canvas_paint(&canvas, (f32[]){0, 100, NAN}, 3, 1, &(mv_scale){.map = MV_MAP_GREY, .high = 255});
    const mv_colour row[6] = {0, 25 * 0x010101, 75 * 0x010101, 100 * 0x010101, 0x0000FF, 0x0000FF};
    for (int x = 0; x < 6; x++)
        assert_int_equal(pixel(&canvas, x, 0), row[x]);
    mv_canvas_destroy(&canvas);
}

TEST(base64_pads_its_last_group) {
    mv_text text = {0};
    for (size_t count = 0; count <= 4; count++)
        mv_text_base64(&text, "foob", count);
    assert_string_equal(text.data, "Zg==Zm8=Zm9vZm9vYg==");
    mv_text_discard(&text);
}

TEST(plots_take_any_numbers) {
    const double awkward[][2] = {{NAN, NAN},      {0, 0},           {-5, -5},
                                 {1e-300, 1e299}, {1e15, 1e15 + 1}, {3, INFINITY}};
    for (int i = 0; i < 6 * 4; i++) {
        const mv_curve series = {.name = "a", .x = awkward[i % 6], .y = awkward[i % 6], .count = 2};
        mv_text svg = {0};
        mv_plot_svg(
            &svg,
            &(mv_plot){.series = &series, .series_count = 1, .log_y = i / 6 % 2, .equal_axes = i >= 12});
        assert_null(strstr(svg.data, "nan"));
        assert_null(strstr(svg.data, "inf"));
        mv_text_discard(&svg);
    }
}

static mivox_status draw_frame(void *shared, int frame, mv_canvas *canvas, mv_text *caption) {
    if (shared && frame == 3)
        return mv_fail(MIVOX_ERROR_DATA, "frame 3 is bad");
    MV_TRY(mv_canvas_create(canvas, 520, 200, 0x202020));
    mv_canvas_line(canvas, 0, 190, 520, 130 + 10 * frame, 1.5, mv_label_colour(1));
    const mv_lettering lettering = {.height = 12, .colour = MV_WHITE, .anchor = 0.5};
    mv_canvas_text(canvas, 260, 30, &lettering, "ABCDEFGHIJKLMNOPQRSTUVWXYZ 0123456789");
    mv_canvas_text(canvas, 260, 60, &lettering, "abcdefghijklmnopqrstuvwxyz .,:-+_=/()%%?");
    mv_text_printf(caption, "Frame <%d>", frame);
    return MIVOX_OK;
}

TEST(a_failed_frame_fails_the_report) {
    mivox_context *context;
    assert_ok(mivox_context_create(&context));
    mv_report report;
    mv_report_begin(&report, "Title", NULL);
    mv_report_frames(&report, context, 9, 0, draw_frame, context);
    mv_report_text(&report, "More");
    mv_set_message("another message");
    assert_fails(mv_report_save(&report, "/dev/null"), MIVOX_ERROR_DATA, "frame 3 is bad");
    mivox_context_destroy(context);
}

static void add_maps(mv_report *report) {
    f32 values[32 * 32];
    for (int y = 0; y < 32; y++)
        for (int x = 0; x < 32; x++)
            values[32 * y + x] = x + y < 8 ? NAN : 320 - 110 * expf(-hypotf(x - 15.5f, y - 15.5f) / 5);
    for (mv_colour_map map = MV_MAP_VIRIDIS; map <= MV_MAP_DIVERGING; map++) {
        const mv_scale scale = {map, 200, 330, "thickness (µm)"};
        mv_canvas canvas;
        if (!mv_report_check(report, mv_canvas_create(&canvas, 300, 300, 0x808080)))
            return;
        mv_canvas_paint(&canvas, values, 32, 32, &scale);
        mv_canvas_circle(&canvas, 150, 150, 75, 1.5, MV_WHITE);
        mv_canvas_text(&canvas, 150, 150, &(mv_lettering){14, MV_WHITE, 0.5, true}, "%d", 218);
        mv_report_picture(report, &canvas, &scale, mv_colour_map_names[map]);
        mv_canvas_destroy(&canvas);
    }
}

static void add_plots(mv_report *report, const char *name) {
    struct {
        double decay, x, y, radius;
    } rows[200];
    for (int i = 0; i < 200; i++) {
        rows[i].decay = exp(-i / 15.0);
        rows[i].x = i == 100 ? NAN : i / 5.0 * cos(i / 15.0);
        rows[i].y = i / 5.0 * sin(i / 15.0);
        rows[i].radius = 0.5 + i / 60.0;
    }
    const size_t stride = sizeof rows[0];
    const mv_curve lines[] = {
        {.name = name, .y = &rows->decay, .count = 200, .stride = stride},
        {.name = "radius", .y = &rows->radius, .count = 200, .stride = stride, .mark = MV_MARK_DASHES},
    };
    mv_report_plot(report, &(mv_plot){lines, 2, "iteration", name, .log_y = true}, "Lines");
    const mv_curve path[] = {
        {"tube", &rows->x, &rows->y, 200, stride, .colour = 0xD5DAE2, .radius = &rows->radius},
        {"points", &rows->x, &rows->y, 50, 4 * stride, .mark = MV_MARK_POINTS},
    };
    mv_report_plot(report, &(mv_plot){path, 2, "x (mm)", "y (mm)", .equal_axes = true}, name);
}

static mivox_status write_sample(const char *path, const char *name) {
    mivox_context *context;
    MV_TRY(mivox_context_create(&context));
    mv_report report;
    mv_report_begin(&report, "A sample report", name);
    mv_report_fact(&report, "Central thickness", "%d µm", 218);
    mv_report_fact(&report, name, "%s", name);
    mv_report_warning(&report, "%s looks doubtful.", name);
    mv_report_section(&report, "Maps");
    mv_report_text(&report, "Three colour maps.");
    add_maps(&report);
    mv_report_section(&report, name);
    add_plots(&report, name);
    mv_report_key(&report, mv_label_colour(1), name);
    mv_report_frames(&report, context, 5, 2, draw_frame, NULL);
    mv_report_table(&report, (const char *[]){"Layer", "Mean", name, NULL}, "A table");
    for (int row = 0; row < 4; row++) {
        mv_report_cell(&report, "%s", row ? "total" : name);
        mv_report_number(&report, 12.34 * row, 1);
        mv_report_number(&report, NAN, 1);
    }
    mivox_context_destroy(context);
    return mv_report_save(&report, path);
}

int main(int argc, char **argv) {
    if (argc == 3)
        return write_sample(argv[1], argv[2]) != MIVOX_OK;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_are_smooth_and_clipped),
        cmocka_unit_test(painting_interpolates_and_keeps_gaps),
        cmocka_unit_test(base64_pads_its_last_group),
        cmocka_unit_test(plots_take_any_numbers),
        cmocka_unit_test(a_failed_frame_fails_the_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
