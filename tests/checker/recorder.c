/* A driver that notes what is launched, and hands the work on to the real one. */
#include <stdio.h>
#include <string.h>

#include "checker.h"
#include "core/text.h"
#include "device/internal.h"

/* The build defines KERNEL_FILES as X(name) for each *.cl file of the library. */
#define X(name) MV_KERNEL_FILE(name);
KERNEL_FILES
#undef X
#define X(name) &mv_kernels_##name,
static const mv_kernel_file *const files[] = {KERNEL_FILES};

enum {
    NAME_SIZE = 96,
    LEAST_LOCAL_MEMORY = 32 << 10,
    LEAST_ARGUMENT_BYTES = 1024,
    CUDA_ARGUMENT_BYTES = 4096
};

typedef struct program {
    recorder *owner;
    const mv_kernel_file *file;
    void *loaded; /* NULL until one of its kernels runs */
} program;

typedef struct kernel {
    program *program;
    const char *variant;
    int variant_index;
    char name[NAME_SIZE];
    void *loaded; /* NULL until it runs */
    bool launched;
    struct kernel *next;
} kernel;

struct recorder {
    mv_driver driver;
    const mv_driver *real;
    void *link;
    mv_device_info *about;
    size_t local_memory, argument_bytes;
    kernel *kernels;
    bool dry, met_novelty, met_unloaded;
    recorder *next;
};

static recorder *recorders;

/* Whether `words`, parted by spaces, has the first of `word`. */
static bool has_word(const char *words, const char *word) {
    const size_t length = strcspn(word, " ");
    for (; *words; words += strcspn(words, " "), words += *words == ' ')
        if (strcspn(words, " ") == length && strncmp(words, word, length) == 0)
            return true;
    return false;
}

static mivox_status load_program(void *link, const mv_kernel_file *file, const char *variant, void **handle) {
    (void)variant;
    program *noted = *handle = malloc(sizeof *noted);
    if (!noted)
        return mv_fail_memory();
    *noted = (program){.owner = recorders, .file = file};
    while (noted->owner->link != link)
        noted->owner = noted->owner->next;
    return MIVOX_OK;
}

static void unload_program(void *link, void *handle) {
    program *noted = handle;
    if (noted->loaded)
        noted->owner->real->unload_program(link, noted->loaded);
    free(noted);
}

static mivox_status load_kernel(void *link, void *of, const char *name, int variant_index, void **handle) {
    (void)link;
    program *within = of;
    kernel *noted = *handle = malloc(sizeof *noted);
    if (!noted)
        return mv_fail_memory();
    *noted = (kernel){within, within->file->variants[variant_index], variant_index,
                      .next = within->owner->kernels};
    mv_format(noted->name, sizeof noted->name, "%s", name);
    within->owner->kernels = noted;
    return MIVOX_OK;
}

static void unload_kernel(void *handle) {
    const kernel *noted = handle;
    if (noted->loaded && noted->program->owner->real->unload_kernel)
        noted->program->owner->real->unload_kernel(noted->loaded);
}

/* Whether a kernel of the same file has run with this as its name or as one of its settings. */
static bool has_run(const kernel *like, const char *word) {
    for (const kernel *other = like->program->owner->kernels; other; other = other->next)
        if (other->loaded && other->program->file == like->program->file &&
            (has_word(other->name, word) || has_word(other->variant, word)))
            return true;
    return false;
}

static bool is_novel(const kernel *noted) {
    for (const char *word = noted->variant; *word; word += strcspn(word, " "), word += *word == ' ')
        if (!has_run(noted, word))
            return true;
    return !has_run(noted, noted->name);
}

static mivox_status launch(void *link, void *handle, const mv_grid *grid, const void **values,
                           const size_t *sizes, int count) {
    kernel *noted = handle;
    program *within = noted->program;
    recorder *self = within->owner;
    noted->launched = true;
    if (self->dry) {
        self->met_novelty |= is_novel(noted);
        self->met_unloaded |= !noted->loaded;
        return MIVOX_OK;
    }
    if (!within->loaded)
        MV_TRY(self->real->load_program(
            link, within->file, self->real->program_per_variant ? noted->variant : "", &within->loaded));
    if (!noted->loaded)
        MV_TRY(
            self->real->load_kernel(link, within->loaded, noted->name, noted->variant_index, &noted->loaded));
    return self->real->launch(link, noted->loaded, grid, values, sizes, count);
}

recorder *record(mv_device *device) {
    recorder *self = malloc(sizeof *self);
    if (!self)
        abort();
    *self = (recorder){*device->driver,
                       device->driver,
                       device->link,
                       &device->info,
                       device->info.local_memory,
                       device->info.argument_bytes,
                       .next = recorders};
    self->driver.load_program = load_program;
    self->driver.unload_program = unload_program;
    self->driver.load_kernel = load_kernel;
    self->driver.unload_kernel = unload_kernel;
    self->driver.launch = launch;
    device->driver = &self->driver;
    return recorders = self;
}

void cramp(recorder *self, bool is_cramped) {
    self->about->local_memory = is_cramped ? LEAST_LOCAL_MEMORY : self->local_memory;
    /* PoCL claims the least, but takes as much as CUDA. */
    self->about->argument_bytes = is_cramped            ? LEAST_ARGUMENT_BYTES
                                  : self->about->is_gpu ? self->argument_bytes
                                                        : CUDA_ARGUMENT_BYTES;
}

void begin_dry_run(recorder *self) {
    self->dry = true;
    self->met_novelty = self->met_unloaded = false;
}

bool end_dry_run(recorder *self, bool is_brief) {
    self->dry = false;
    return is_brief ? self->met_unloaded : self->met_novelty || !self->met_unloaded;
}

/* The file's kernels, parted by spaces: those that its text names, and any that macros made and were asked
 * for. */
static void list_kernels(const recorder *self, const mv_kernel_file *file, mv_text *names) {
    static const char *const openings[] = {"\nKERNEL(", "\nKERNEL_DENSE(", "\nPLAIN_KERNEL("};
    mv_text_printf(names, " ");
    for (const kernel *noted = self->kernels; noted; noted = noted->next)
        if (noted->program->file == file && !has_word(names->data, noted->name))
            mv_text_printf(names, "%s ", noted->name);
    for (size_t i = 0; i < MV_COUNT(openings); i++)
        for (const char *at = file->source; (at = strstr(at, openings[i]));) {
            char name[NAME_SIZE];
            at += strlen(openings[i]);
            mv_format(name, sizeof name, "%.*s", (int)strcspn(at, ","), at);
            if (!has_word(names->data, name))
                mv_text_printf(names, "%s ", name);
        }
}

static bool is_unused(const mv_kernel_file *file, const char *variant, const char *name) {
    for (const unused_kernels *entry = unused; entry->file; entry++)
        if (strcmp(entry->file, file->name) == 0 && has_word(variant, entry->setting) &&
            has_word(entry->names, name))
            return true;
    return false;
}

static bool was_launched(const recorder *self, const mv_kernel_file *file, const char *variant,
                         const char *name) {
    for (const kernel *noted = self->kernels; noted; noted = noted->next)
        if (noted->launched && noted->program->file == file && noted->variant == variant &&
            strcmp(noted->name, name) == 0)
            return true;
    return false;
}

int report_coverage(const recorder *self, const char *device, bool lists_gaps) {
    int launched = 0, run = 0, gaps = 0;
    for (const kernel *noted = self->kernels; noted; noted = noted->next) {
        launched += noted->launched;
        run += noted->loaded != NULL;
    }
    for (size_t i = 0; i < MV_COUNT(files) && lists_gaps; i++) {
        mv_text names = {0};
        list_kernels(self, files[i], &names);
        if (names.length == 1)
            gaps += printf("%s: no case launches %s.cl\n", device, files[i]->name) > 0;
        for (char *rest = names.data, *name; (name = strsep(&rest, " "));)
            for (const char *const *variant = files[i]->variants; *variant && *name; variant++)
                if (!was_launched(self, files[i], *variant, name) && !is_unused(files[i], *variant, name))
                    gaps += printf("%s: no case launches %s of %s.cl %s\n", device, name, files[i]->name,
                                   *variant) > 0;
        mv_text_discard(&names);
    }
    printf("%s: the cases reach %d kernel variants, of which %d ran\n", device, launched, run);
    return gaps;
}
