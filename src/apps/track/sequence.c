/* PLUS sequence files: a MetaImage or NRRD header with lines such as
 * Seq_Frame0007_StylusToTrackerTransform = 16 numbers. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/poses.h"
#include "core/numbers.h"
#include "core/text.h"

#define START "Seq_Frame"
enum { NAME_SIZE = 96, MOST_TOOLS = 32 };

typedef struct field {
    const char *line, *next;
    int64_t line_number;
    long frame;
    char name[NAME_SIZE];
    const char *value;
} field;

typedef struct frame {
    double time;
    mv_affine places[2]; /* the tool's and the reference's */
    bool present[2], refused[2];
    int64_t line;
} frame;

/* Moves to the next field, from {.next = content}. False after the last. */
static bool next_field(field *at) {
    while (*at->next && strncmp(at->next, "ElementDataFile", 15) != 0) {
        at->line = at->next;
        at->next += strcspn(at->next, "\n");
        at->next += *at->next != '\0';
        at->line_number++;
        char *name;
        if (strncmp(at->line, START, strlen(START)) != 0)
            continue;
        at->frame = strtol(at->line + strlen(START), &name, 10);
        const size_t length = *name == '_' ? strcspn(++name, " \t:=\r\n") : 0;
        mv_format(at->name, NAME_SIZE, "%.*s", (int)mv_min((int64_t)length, NAME_SIZE), name);
        at->value = name + length + strspn(name + length, " \t:=");
        return true;
    }
    return false;
}

/* Turns "Stylus", or nothing if there is one tool besides the reference, into "StylusToTrackerTransform". */
static mivox_status find_transform(const char *content, const char *flag, const char *wanted,
                                   char found[NAME_SIZE]) {
    char tools[MOST_TOOLS][NAME_SIZE];
    int count = 0, matches = 0;
    mv_text list = {0};
    for (field at = {.next = content}; next_field(&at) && count < MOST_TOOLS;) {
        bool known = !mv_ends_with(at.name, "Transform");
        for (int i = 0; i < count; i++)
            known |= strcmp(tools[i], at.name) == 0;
        if (known)
            continue;
        memcpy(tools[count], at.name, NAME_SIZE);
        mv_text_printf(&list, "%s%.*s", count++ ? ", " : "", (int)(strlen(at.name) - strlen("Transform")),
                       at.name);
        const size_t length = wanted ? strlen(wanted) : 0;
        if (wanted ? strncasecmp(at.name, wanted, length) == 0 && (strncmp(at.name + length, "To", 2) == 0 ||
                                                                   strcmp(at.name + length, "Transform") == 0)
                   : strncmp(at.name, "Reference", 9) != 0) {
            memcpy(found, at.name, NAME_SIZE);
            matches++;
        }
    }
    if (matches != 1)
        mv_set_message("%s%s%s: name one with --%s, from %s", wanted ? "'" : "",
                       wanted ? wanted : "the tool is not plain", wanted ? "' is not one tool" : "", flag,
                       list.data && !list.failed ? list.data : "none");
    mv_text_discard(&list);
    return matches == 1 ? MIVOX_OK : MIVOX_ERROR_DATA;
}

/* "TrackerTransform" of "StylusToTrackerTransform", or "". */
static const char *target_of(const char *name) {
    for (const char *at = name; *at && (at = strstr(at + 1, "To")) != NULL;)
        if (at[2] < 'a' || at[2] > 'z')
            return at + 2;
    return "";
}

/* Both must lead into one frame, or the one's inverse does not follow on from the other. */
static mivox_status check_frames(char names[2][NAME_SIZE]) {
    const char *target = target_of(names[0]);
    if (strcmp(names[0], names[1]) == 0)
        return mv_fail(MIVOX_ERROR_DATA, "%s is both the tool and the reference: name another with --tool",
                       names[0]);
    if (strcmp(target, target_of(names[1])) == 0)
        return MIVOX_OK;
    const size_t length = *target ? strlen(target) - strlen("Transform") : 0;
    const bool is_relative =
        length && strncmp(names[1], target, length) == 0 && target_of(names[1]) == names[1] + length + 2;
    return mv_fail(MIVOX_ERROR_DATA, "%s and %s lead into different frames: %s", names[0], names[1],
                   is_relative ? "the tool is relative to the reference already, so leave out --reference"
                               : "name two that lead into the same");
}

static mivox_status take_field(const field *at, char names[2][NAME_SIZE], frame *current) {
    char *end;
    if (strcmp(at->name, "Timestamp") == 0) {
        current->time = mv_strtod(at->value, &end);
        current->time = end == at->value ? NAN : current->time;
        current->line = at->line_number;
    }
    for (int which = 0; which < 2; which++) {
        const size_t length = strlen(names[which]);
        if (!length || strncmp(at->name, names[which], length) != 0)
            continue;
        if (strcmp(at->name + length, "Status") == 0)
            current->refused[which] = strncasecmp(at->value, "OK", 2) != 0;
        if (at->name[length])
            continue;
        const char *text = at->value;
        for (int i = 0; i < 12; i++, text = end) {
            current->places[which].m[i / 4][i % 4] = mv_strtod(text, &end);
            if (end == text || end > at->next)
                return mv_fail(MIVOX_ERROR_DATA, "line %lld: a transform has 16 numbers",
                               (long long)at->line_number);
        }
        current->present[which] = true;
    }
    return MIVOX_OK;
}

static mivox_status pass_on_frame(mv_pose_reader *reader, const frame *done, bool has_reference) {
    mv_affine tool = done->places[0], into_reference;
    bool valid = done->present[0] && !done->refused[0];
    if (has_reference && valid) {
        valid = mv_affine_invert(&done->places[1], &into_reference) && !done->refused[1];
        tool = mv_affine_then(&tool, &into_reference);
    }
    return mv_pass_on_pose(reader, done->time, valid ? &tool : NULL, done->line);
}

mivox_status mv_parse_sequence(mv_pose_reader *reader, const char *content) {
    const mv_value *reference = &reader->values[MV_POSES_REFERENCE];
    char names[2][NAME_SIZE] = {"", ""};
    if (find_transform(content, "tool", reader->values[MV_POSES_TOOL].text, names[0]) ||
        (reference->given &&
         (find_transform(content, "reference", reference->text, names[1]) || check_frames(names))))
        return mv_fail_within(MIVOX_ERROR_DATA, "%s", reader->name);
    field at = {.next = content};
    for (bool more = next_field(&at); more;) {
        frame current = {.time = NAN, .line = at.line_number};
        for (const long number = at.frame; more && at.frame == number; more = next_field(&at))
            if (take_field(&at, names, &current))
                return mv_fail_within(MIVOX_ERROR_DATA, "%s", reader->name);
        MV_TRY(pass_on_frame(reader, &current, reference->given));
    }
    return MIVOX_OK;
}
