/* checker [--device KIND] [--all | --brief | --coverage] [--part K/N] [WORD]
 *
 * Checks each instruction set and each kind of device, or one KIND, on every case, or those that have WORD.
 * An OpenCL processor, which takes seconds to compile a variant, runs only enough of them to try each kernel
 * and each setting, unless --all is given. Its other launches still count towards the proof that the cases
 * leave no variant out, and --coverage gives that proof alone. --part takes a share of the cases, so that
 * several processes can compile at once. */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "checker.h"
#include "core/simd.h"
#include "core/text.h"
#include "engine/device_set.h"
#include "ops/registry.h"

/* Sides that end just after, on and within a tile or a vector; a tile with others all round it; an image that
 * is smaller than any window; and a 2D one, whose z is 0 here. */
static const int shapes[][3] = {{67, 35, 5}, {64, 32, 4}, {132, 70, 3}, {33, 66, 0}, {3, 2, 19},
                                {1, 1, 1},   {257, 3, 2}, {23, 6, 17},  {17, 7, 1}};
static const char *const borders[] = {"border=nearest", "border=reflect", "border=mirror",
                                      "border=constant,value=77"};

enum { TEXT_SIZE = 512, MOST_TARGETS = 5 };

typedef struct target {
    const char *name;
    mv_isa isa;
    mivox_context *context;
    recorder *recorder; /* NULL for the CPU */
    bool samples;
    int trials, failures;
} target;

static target targets[MOST_TARGETS];
static int target_count;
static mivox_context *plain_context;
static mv_isa isa_in_use;
static bool runs_all, only_covers, is_brief;

/* The linker sends the library's calls of mv_best_isa to the second of these. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
mv_isa __real_mv_best_isa(void), __wrap_mv_best_isa(void);
mv_isa __wrap_mv_best_isa(void) {
    return isa_in_use;
}

static mv_isa best_isa(void) {
    return __real_mv_best_isa();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void require(mivox_status status, const char *what) {
    if (status) {
        printf("%s: %s\n", what, mivox_error_message());
        _Exit(1);
    }
}

static mivox_context *context_on(const char *kind) {
    mivox_context *context;
    require(mivox_context_create(&context), kind);
    require(mivox_context_set(context, "device", kind), kind);
    require(mivox_context_set(context, "strict", "1"), kind);
    return context;
}

static void add_device(const char *kind, bool is_named) {
    const char *required = getenv("MIVOX_TEST_REQUIRE");
    int count;
    mv_device_set devices;
    if (!is_named && !(required && strstr(required, kind)) && mv_device_count(kind, &count))
        return;
    mivox_context *context = context_on(kind);
    require(mv_choose_devices(context, (mv_estimate){0}, &devices), kind);
    targets[target_count++] = (target){kind, best_isa(), context, record(devices.items[0]),
                                       .samples = !runs_all && !mv_device_about(devices.items[0])->is_gpu};
}

static int count_choices(const char *text) {
    int product = 1;
    for (int choices = 1; *text; text++) {
        choices = *text == '{' ? 1 : choices + (*text == '|');
        product *= *text == '}' ? choices : 1;
    }
    return product;
}

static void spell(const char *text, int choice, const char *border, char spelled[TEXT_SIZE]) {
    char *end = spelled;
    for (int skipped = 0; *text; text++) {
        if (*text == '{') {
            int choices = 1;
            for (const char *at = text; *at != '}'; at++)
                choices += *at == '|';
            skipped = choice % choices;
            choice /= choices;
        } else if (*text == '|' || *text == '}') {
            skipped = *text == '|' ? skipped - 1 : 0;
        } else if (!skipped) {
            end += mv_format(end, (size_t)(spelled + TEXT_SIZE - end), "%.*s", *text == '$' ? TEXT_SIZE : 1,
                             *text == '$' ? border : text);
        }
    }
}

/* The first place where they differ, or -1. */
static int64_t first_difference(const numbers *found, const numbers *plain, double tolerance) {
    double largest = 0;
    for (int64_t i = 0; i < plain->count; i++)
        largest =
            isfinite(plain->items[i]) && fabs(plain->items[i]) > largest ? fabs(plain->items[i]) : largest;
    for (int64_t i = 0; i < plain->count; i++) {
        const double a = found->items[i], b = plain->items[i];
        if (a != b && !(isnan(a) && isnan(b)) && !(fabs(a - b) <= tolerance * largest))
            return i;
    }
    return -1;
}

/* Each run gets its own image, since one that has been to a device stays there. */
static mivox_status run_on(const target *where, const test_case *test, trial asked, const char *label,
                           numbers *answer) {
    mivox_image *shared = asked.input;
    if (shared)
        require(
            mivox_image_wrap(shared->type, &shared->geometry, shared->buffer.host, NULL, NULL, &asked.input),
            label);
    asked.context = where->context;
    isa_in_use = where->isa;
    if (where->recorder)
        cramp(where->recorder, test->is_cramped);
    answer->count = 0;
    const mivox_status status = (test->run ? test->run : run_steps)(&asked, answer);
    mivox_image_release(asked.input);
    return status;
}

static void check(const test_case *test, const char *text, mivox_image *input) {
    static numbers plain, found;
    char label[2 * TEXT_SIZE];
    const int64_t *size = input ? input->geometry.size : NULL;
    const int length = mv_format(label, sizeof label, "%s", text);
    if (input)
        mv_format(label + length, sizeof label - (size_t)length, " on %s %dx%dx%d",
                  mivox_type_name(input->type), (int)size[0], (int)size[1], (int)size[2]);
    const trial asked = {.text = text, .input = input};
    const trial plainly = {.text = text, .input = input, .is_plain = true};
    const mivox_status status = only_covers && !test->may_refuse ? MIVOX_OK
                                                                 : run_on(&(target){.context = plain_context},
                                                                          test, plainly, label, &plain);
    if (test->may_refuse && status && status <= MIVOX_ERROR_UNSUPPORTED)
        return;
    require(status, label);
    for (target *where = targets; where < targets + target_count; where++) {
        if (!where->recorder && where->isa == MV_ISA_BASE && !strchr(text, ' '))
            continue; /* the plain path itself */
        if ((where->samples || only_covers || (is_brief && where->recorder)) && !test->steers_host) {
            begin_dry_run(where->recorder);
            run_on(where, test, asked, label, &found); /* on what no kernel wrote, it may fail */
            if (!end_dry_run(where->recorder, is_brief) || only_covers)
                continue;
        }
        require(run_on(where, test, asked, label, &found), label);
        if (only_covers)
            continue;
        const int64_t at =
            found.count == plain.count
                ? first_difference(&found, &plain, test->tolerance[input && input->type == MIVOX_F64])
                : -1;
        if (at >= 0)
            printf("%s: %s: number %lld is %.17g, not %.17g\n", where->name, label, (long long)at,
                   found.items[at], plain.items[at]);
        else if (found.count != plain.count)
            printf("%s: %s: %lld numbers, not %lld\n", where->name, label, (long long)found.count,
                   (long long)plain.count);
        where->trials++;
        where->failures += at >= 0 || found.count != plain.count;
    }
}

/* The seed moves the border rules on, so that each meets each shape. */
static void check_shapes(const test_case *test, int choice, mivox_type type, uint32_t seed) {
    for (size_t i = 0; i < MV_COUNT(shapes); i++) {
        const int *shape = shapes[i];
        const mivox_geometry geometry = {sizeof geometry,
                                         test->volumes ? 4
                                         : shape[2]    ? 3
                                                       : 2,
                                         1,
                                         {shape[0], shape[1], mv_max(shape[2], 1), mv_max(test->volumes, 1)},
                                         {0.9, 1, 1.3, 1},
                                         .direction = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
        char text[TEXT_SIZE];
        mivox_image *input;
        spell(test->text, choice, borders[(seed + i) % MV_COUNT(borders)], text);
        if ((test->most_voxels && mv_volume_voxels(&geometry) > test->most_voxels) ||
            (geometry.dimensions == 2 && strchr(text, '@')))
            continue;
        require(make_image(type, &geometry, test->content, seed + (uint32_t)(i + i / 4), &input), text);
        check(test, text, input);
        mivox_image_release(input);
        if (is_brief && test->steers_host)
            break;
    }
}

/* Successive choices take successive types, so that a sample needs few variants to try each of both. */
static void check_case(const test_case *test, int part, int parts) {
    static int turn;
    mivox_type types[MIVOX_F64 + 1];
    int count = 0;
    for (mivox_type type = MIVOX_U8; type <= MIVOX_F64; type++)
        if (test->types >> type & 1)
            types[count++] = type;
    for (int round = 0; round < mv_max(count, 1); round++)
        for (int choice = 0; choice < count_choices(test->text); choice++) {
            char text[TEXT_SIZE];
            spell(test->text, choice, "", text);
            if (turn++ % parts != part)
                continue;
            if (count)
                check_shapes(test, choice, types[(choice + round) % count], (uint32_t)round);
            else
                check(test, text, NULL);
        }
}

static bool has_case(const char *name) {
    for (const test_case *test = cases; test->text; test++)
        for (const char *at = test->text; !test->run && (at = strstr(at, name)); at++)
            if ((at == test->text || strchr(" {|", at[-1])) && strchr(": |}", at[strlen(name)]))
                return true;
    return false;
}

/* An operator without a line in cases.c is tried as its descriptor's example, on every type. */
static test_case case_of(const mv_op *op) {
    const bool computes = op->gives == MV_GIVES_VALUES || op->gives == MV_GIVES_SAME_UNIT;
    return (test_case){op->example,
                       ALL,
                       op->gives == MV_GIVES_LABELS || op->gives == MV_GIVES_MASK ? BLOBS : NOISE,
                       {computes ? FLOAT_ERROR : 0, computes ? DOUBLE_ERROR : 0},
                       .most_voxels = SMALL,
                       .volumes = op->consumes & MV_SERIES ? 6 : 0,
                       .steers_host = op->consumes & MV_SPACE,
                       .may_refuse = true};
}

int main(int argc, char **argv) {
    static const struct option flags[] = {
        {"device", required_argument, NULL, 'd'}, {"all", no_argument, NULL, 'a'},
        {"brief", no_argument, NULL, 'b'},        {"coverage", no_argument, NULL, 'c'},
        {"part", required_argument, NULL, 'p'},   {0}};
    const char *kind = NULL;
    int part = 1, parts = 1;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        char *after;
        kind = flag == 'd' ? optarg : kind;
        runs_all |= flag == 'a';
        is_brief |= flag == 'b';
        only_covers |= flag == 'c';
        if (flag == 'p') {
            part = (int)strtol(optarg, &after, 10);
            parts = *after == '/' ? (int)strtol(after + 1, NULL, 10) : 0;
        }
        if (flag == '?' || part < 1 || part > parts) {
            puts("usage: checker [--device KIND] [--all | --brief | --coverage] [--part K/N] [WORD]");
            return 2;
        }
    }
    const char *word = optind < argc ? argv[optind] : "";
    setlinebuf(stdout);
    plain_context = context_on("cpu");
    for (mv_isa isa = MV_ISA_BASE; isa <= best_isa() && !only_covers && (!kind || strcmp(kind, "cpu") == 0);
         isa++)
        targets[target_count++] = (target){mv_isa_name(isa), isa, .context = context_on("cpu")};
    if (!kind) {
        add_device("opencl", false);
        add_device("cuda", false);
    } else if (!target_count) {
        add_device(kind, true);
    }
    for (const test_case *test = cases; test->text; test++)
        if (strstr(test->text, word))
            check_case(test, part - 1, parts);
    for (int i = 0; i < mv_op_count(); i++) {
        const test_case test = case_of(mv_op_at(i));
        if (!has_case(mv_op_at(i)->name) && strstr(test.text, word))
            check_case(&test, part - 1, parts);
    }
    int faults = 0, trials = 0;
    for (const target *where = targets; where < targets + target_count; where++) {
        if (!only_covers)
            printf("%s: %d of %d trials agree\n", where->name, where->trials - where->failures,
                   where->trials);
        trials += where->trials;
        faults += where->failures;
        faults += where->recorder
                      ? report_coverage(where->recorder, where->name, !*word && parts == 1 && !is_brief)
                      : 0;
        mivox_context_destroy(where->context);
    }
    mivox_context_destroy(plain_context);
    return faults || (!trials && !only_covers);
}
