#include "core/options.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

mivox_status mivox_options_create(mivox_options **options) {
    MV_REQUIRE(options);
    *options = calloc(1, sizeof **options);
    return *options ? MIVOX_OK : mv_fail_memory();
}

static void clear(mv_option *option) {
    free(option->name);
    free(option->text);
    mivox_image_release(option->image);
    mivox_transform_release(option->transform);
}

void mivox_options_destroy(mivox_options *options) {
    if (!options)
        return;
    for (int i = 0; i < options->count; i++)
        clear(&options->entries[i]);
    free(options->entries);
    free(options);
}

const mv_option *mv_options_find(const mivox_options *options, const char *name) {
    for (int i = 0; options && i < options->count; i++)
        if (strcmp(options->entries[i].name, name) == 0)
            return &options->entries[i];
    return NULL;
}

static mivox_status store(mivox_options *options, const char *name, const char *text, mivox_image *image,
                          mivox_transform *transform) {
    const mv_option *existing = mv_options_find(options, name);
    const int slot = existing ? (int)(existing - options->entries) : options->count;
    mv_option fresh = {strdup(name), strdup(text), mivox_image_retain(image),
                       mivox_transform_retain(transform)};
    mv_option *entries = realloc(options->entries, ((size_t)options->count + 1) * sizeof *entries);
    if (entries)
        options->entries = entries;
    if (!entries || !fresh.name || !fresh.text) {
        clear(&fresh);
        return mv_fail_memory();
    }
    if (slot < options->count)
        clear(&entries[slot]);
    else
        options->count++;
    entries[slot] = fresh;
    return MIVOX_OK;
}

mivox_status mivox_options_set(mivox_options *options, const char *name, const char *value) {
    MV_REQUIRE(options);
    MV_REQUIRE(name);
    MV_REQUIRE(value);
    return store(options, name, value, NULL, NULL);
}

mivox_status mivox_options_set_image(mivox_options *options, const char *name, mivox_image *image) {
    MV_REQUIRE(options);
    MV_REQUIRE(name);
    MV_REQUIRE(image);
    return store(options, name, "(image)", image, NULL);
}

mivox_status mivox_options_set_transform(mivox_options *options, const char *name,
                                         mivox_transform *transform) {
    MV_REQUIRE(options);
    MV_REQUIRE(name);
    MV_REQUIRE(transform);
    return store(options, name, "(transform)", NULL, transform);
}

mivox_status mv_options_merge(mivox_options *to, const mivox_options *from) {
    for (int i = 0; from && i < from->count; i++)
        MV_TRY(store(to, from->entries[i].name, from->entries[i].text, from->entries[i].image,
                     from->entries[i].transform));
    return MIVOX_OK;
}
