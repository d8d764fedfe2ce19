#include "core/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libdeflate.h>

#include "core/numbers.h"

#define HEADING "mivox-record 2\n"

static void escape(const char *string, mv_text *text) {
    for (size_t plain; *string; string += plain + (string[plain] != 0)) {
        plain = strcspn(string, "\\\n");
        mv_text_append(text, string, plain);
        mv_text_append(text, string[plain] == '\n' ? "\\n" : "\\\\", string[plain] ? 2 : 0);
    }
    mv_text_append(text, "\n", 1);
}

static char *unescape(char *string) {
    char *to = string;
    for (const char *from = string; *from; from++) {
        const bool escaped = *from == '\\' && from[1];
        from += escaped;
        *to++ = (char)(escaped && *from == 'n' ? '\n' : *from);
    }
    *to = '\0';
    return string;
}

static void add(mv_record *record, const char *name, mv_recorded file) {
    file.name = strdup(name);
    if (file.name && MV_APPEND(record->files, file))
        free(file.name);
}

static void parse_file(char *numbers, bool superseded, mv_record *record) {
    mv_recorded file = {.superseded = superseded};
    file.print.crc = (uint32_t)strtoul(numbers, &numbers, 16);
    file.print.size = strtoll(numbers, &numbers, 10);
    file.print.modified = strtoll(numbers, &numbers, 10);
    /* A record that came with someone else's folder must not reach out of it. */
    if (*numbers == ' ' && strncmp(numbers, " ../", 4) != 0 && !strstr(numbers, "/../"))
        add(record, unescape(numbers + 1), file);
}

void mv_record_parse(char *text, mv_record *record) {
    record->found = strncmp(text, HEADING, strlen(HEADING)) == 0;
    int facts = 0;
    for (char *line = text, *end; record->found && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (strncmp(line, "fact ", 5) == 0 && facts < MV_MOST_FACTS)
            record->facts[facts++] = strdup(unescape(line + 5));
        else if (strncmp(line, "file ", 5) == 0 || strncmp(line, "was ", 4) == 0)
            parse_file(line + 4, *line == 'w', record);
    }
}

void mv_record_load(const char *path, mv_record *record) {
    char *text = mv_file_peek(path, 64 * MV_MIB);
    if (text)
        mv_record_parse(text, record);
    free(text);
}

void mv_record_clear(mv_record *record) {
    for (int i = 0; i < MV_MOST_FACTS; i++)
        free(record->facts[i]);
    MV_EACH_RECORDED(file, record)
    free(file->name);
    free(record->files.items);
    *record = (mv_record){0};
}

mivox_status mv_record_set_fact(mv_record *record, int index, const char *text) {
    free(record->facts[index]);
    record->facts[index] = strdup(text);
    return record->facts[index] ? MIVOX_OK : mv_fail_memory();
}

bool mv_fingerprint_file(const char *path, mv_fingerprint *print) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct stat found;
    ssize_t got = -1;
    if (fstat(descriptor, &found) == 0 && S_ISREG(found.st_mode)) {
        *print = (mv_fingerprint){0, found.st_size, mv_nanoseconds(found.st_mtim)};
        for (char piece[65536]; (got = read(descriptor, piece, sizeof piece)) > 0;)
            print->crc = libdeflate_crc32(print->crc, piece, (size_t)got);
    }
    close(descriptor);
    return got == 0;
}

mv_recorded *mv_record_match(mv_record *record, const char *folder, const char *name, bool quick) {
    char path[MV_PATH_SIZE];
    struct stat found;
    if (!record->files.count || mv_join_path(path, folder, name) || stat(path, &found) != 0)
        return NULL;
    const int64_t modified = mv_nanoseconds(found.st_mtim), changed = mv_nanoseconds(found.st_ctim);
    mv_fingerprint print = {.size = -1};
    MV_EACH_RECORDED(file, record) {
        if (file->print.size != found.st_size || strcmp(file->name, name) != 0)
            continue;
        const bool trusted = file->confirmed == changed || (quick && file->print.modified == modified);
        if (!trusted && print.size < 0 && !mv_fingerprint_file(path, &print))
            return NULL;
        if (trusted || print.crc == file->print.crc) {
            file->confirmed = changed;
            return file;
        }
    }
    return NULL;
}

void mv_record_adopt(mv_record *record, const char *folder, const char *name) {
    char path[MV_PATH_SIZE];
    mv_recorded file = {0};
    if (!mv_join_path(path, folder, name) && mv_fingerprint_file(path, &file.print))
        add(record, name, file);
}

void mv_record_spell_facts(const mv_record *record, mv_text *text) {
    mv_text_printf(text, HEADING);
    for (int i = 0; i < MV_MOST_FACTS && record->facts[i]; i++) {
        mv_text_append(text, "fact ", 5);
        escape(record->facts[i], text);
    }
}

void mv_record_spell_file(const char *name, mv_fingerprint print, bool superseded, mv_text *text) {
    mv_text_printf(text, "%s %08" PRIx32 " %15" PRId64 " %20" PRId64 " ", superseded ? "was" : "file",
                   print.crc, print.size, print.modified);
    escape(name, text);
}
