/* VTK's legacy format, as text or big-endian binary, up to version 5.1. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/airway/polydata.h"
#include "core/numbers.h"
#include "core/text.h"

enum { WORD_SIZE = 128, MOST_WORDS = 4 };

typedef struct reader {
    const char *at, *end;
    bool binary, has_offsets, of_points;
    i64 tuples; /* of the attributes that follow */
    char words[MOST_WORDS][WORD_SIZE];
    mv_numbers unwanted;
    mv_polydata *data;
} reader;

static void take_line(reader *self) {
    const char *end = memchr(self->at, '\n', (size_t)(self->end - self->at));
    end = end ? end : self->end;
    for (int i = 0; i < MOST_WORDS; i++) {
        self->at += mv_min((i64)strspn(self->at, " \t\r"), end - self->at);
        const i64 length = mv_min((i64)strcspn(self->at, " \t\r\n"), end - self->at);
        mv_format(self->words[i], WORD_SIZE, "%.*s", (int)mv_min(length, WORD_SIZE), self->at);
        self->at += length;
    }
    self->at = end + (end < self->end);
}

/* False at the end of the file. A METADATA block runs to a blank line. */
static bool next_words(reader *self) {
    for (bool in_metadata = false; self->at < self->end;) {
        take_line(self);
        in_metadata = *self->words[0] && (in_metadata || mv_same_text(self->words[0], "METADATA"));
        if (*self->words[0] && !in_metadata)
            return true;
    }
    memset(self->words, 0, sizeof self->words);
    return false;
}

/* Negative for what is no count. */
static i64 count_in(const char *word) {
    double number;
    return mv_parse_number(word, &number) && number >= 0 && number < INT32_MAX ? (i64)number : INT32_MIN;
}

static mivox_status take_array(reader *self, i64 tuples, i64 width, const char *type, mv_numbers *numbers) {
    static const struct {
        const char *name;
        mv_number_format format;
    } types[] = {{"float", {'f', 4, true}},
                 {"double", {'f', 8, true}},
                 {"int", {'i', 4, true}},
                 {"vtkIdType", {'i', 4, true}},
                 {"unsigned_int", {'u', 4, true}},
                 {"vtktypeint32", {'i', 4, true}},
                 {"vtktypeint64", {'i', 8, true}},
                 {"long", {'i', 8, true}},
                 {"unsigned_long", {'u', 8, true}},
                 {"short", {'i', 2, true}},
                 {"unsigned_short", {'u', 2, true}},
                 {"char", {'i', 1, true}},
                 {"unsigned_char", {'u', 1, true}}};
    size_t kind = 0;
    while (kind < MV_COUNT(types) && !mv_same_text(type, types[kind].name))
        kind++;
    if (kind == MV_COUNT(types) || tuples < 0 || width < 0)
        return mv_fail(MIVOX_ERROR_DATA, "the array '%s %s %s' has a size or type that is not understood",
                       self->words[0], self->words[1], self->words[2]);
    const i64 count = tuples * width, size = self->binary ? types[kind].format.size : 1;
    if (count > (self->end - self->at) / size)
        return mv_fail(MIVOX_ERROR_DATA, "the file is cut off within %s", self->words[0]);
    if (!self->binary)
        return mv_scan_numbers(&self->at, count, numbers);
    self->at += count * size;
    return mv_decode_numbers((const u8 *)self->at - count * size, count, types[kind].format, numbers);
}

static mivox_status take_cells(reader *self, bool are_lines) {
    const i64 cells = count_in(self->words[1]), size = count_in(self->words[2]);
    mv_numbers *ends = are_lines ? &self->data->ends : &self->unwanted,
               *indices = are_lines ? &self->data->indices : &self->unwanted;
    if (self->has_offsets) { /* which start with 0, so make one empty line */
        next_words(self);
        MV_TRY(take_array(self, cells, 1, self->words[1], ends));
        next_words(self);
        return take_array(self, size, 1, self->words[1], indices);
    }
    MV_TRY(take_array(self, size, 1, "int", indices));
    if (!are_lines)
        return MIVOX_OK;
    ends->count = indices->count = 0;
    for (i64 i = 0; i < size;) { /* each line's length comes before it */
        const double length = indices->items[i++];
        if (!(length >= 0 && length <= (double)(size - i)))
            return mv_fail(MIVOX_ERROR_DATA, "a line is longer than the list of lines");
        for (const i64 end = i + (i64)length; i < end; i++)
            indices->items[indices->count++] = indices->items[i];
        MV_TRY(MV_APPEND(*ends, (double)indices->count));
    }
    return MIVOX_OK;
}

static mv_numbers *place_for(reader *self, const char *name) {
    return self->of_points && mv_names_radius(name) ? &self->data->radii : &self->unwanted;
}

static mivox_status take_scalars(reader *self) {
    mv_numbers *numbers = place_for(self, self->words[1]);
    const i64 width = *self->words[3] ? count_in(self->words[3]) : 1;
    if (strncasecmp(self->at, "LOOKUP_TABLE", 12) == 0) {
        self->at += strcspn(self->at, "\n");
        self->at += self->at < self->end;
    }
    return take_array(self, self->tuples, width, self->words[2], numbers);
}

static mivox_status take_field(reader *self) {
    for (i64 arrays = count_in(self->words[2]); arrays > 0 && next_words(self); arrays--) {
        if (!mv_same_text(self->words[3], "string")) {
            MV_TRY(take_array(self, count_in(self->words[2]), count_in(self->words[1]), self->words[3],
                              place_for(self, self->words[0])));
            continue;
        }
        for (i64 strings = count_in(self->words[2]); strings > 0 && self->at < self->end; strings--) {
            if (self->binary) /* short ones, after a byte of length */
                self->at += mv_min(1 + (*self->at & 0x3F), self->end - self->at);
            else
                take_line(self);
        }
    }
    return MIVOX_OK;
}

static mivox_status take_section(reader *self) {
    const char *name = self->words[0];
#define IS(keyword) mv_same_text(name, keyword)
    if (IS("DATASET"))
        return mv_same_text(self->words[1], "POLYDATA")
                   ? MIVOX_OK
                   : mv_fail(MIVOX_ERROR_DATA, "it holds %s, and not POLYDATA", self->words[1]);
    if (IS("POINTS"))
        return take_array(self, count_in(self->words[1]), 3, self->words[2], &self->data->points);
    if (IS("LINES") || IS("VERTICES") || IS("POLYGONS") || IS("TRIANGLE_STRIPS"))
        return take_cells(self, IS("LINES"));
    if (IS("POINT_DATA") || IS("CELL_DATA")) {
        self->of_points = IS("POINT_DATA");
        self->tuples = count_in(self->words[1]);
        return MIVOX_OK;
    }
    if (IS("SCALARS"))
        return take_scalars(self);
    if (IS("VECTORS") || IS("NORMALS") || IS("TENSORS"))
        return take_array(self, self->tuples, IS("TENSORS") ? 9 : 3, self->words[2], &self->unwanted);
    if (IS("FIELD"))
        return take_field(self);
    return mv_fail(MIVOX_ERROR_DATA, "the section '%.20s' is not understood", name);
}

mivox_status mv_parse_legacy_vtk(const char *content, size_t size, mv_polydata *data) {
    reader self = {.at = content, .end = content + size, .data = data};
    const char *version = memmem(content, (size_t)mv_min((i64)size, 40), "ersion", 6);
    self.has_offsets = version && mv_strtod(version + 6, NULL) >= 5;
    take_line(&self);
    take_line(&self); /* the title */
    next_words(&self);
    self.binary = mv_same_text(self.words[0], "BINARY");
    mivox_status status = MIVOX_OK;
    while (!status && !(data->radii.count && data->ends.count) && next_words(&self))
        status = take_section(&self);
    free(self.unwanted.items);
    return status;
}
