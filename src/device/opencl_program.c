/* Builds OpenCL programs, and keeps their binaries on disk. The cache is only ever a short cut:
 * whatever goes wrong with it, the program is built from source. */
#include <inttypes.h>
#include <stdlib.h>

#include <mivox/io.h>

#include "core/files.h"
#include "core/hash.h"
#include "device/opencl_driver.h"

extern const char mv_dialect_source[];

enum { PATH_SIZE = 4096, OPTIONS_SIZE = 512 };
enum { NVIDIA_CAPABILITY_MAJOR = 0x4000, NVIDIA_CAPABILITY_MINOR = 0x4001 };

static bool is_gpu(const mv_opencl_link *link) {
    cl_device_type type = 0;
    mv_cl.GetDeviceInfo(link->id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return !(type & CL_DEVICE_TYPE_CPU);
}

static void spell_options(const mv_opencl_link *link, const char *variant, char options[OPTIONS_SIZE]) {
    cl_device_fp_config support = 0;
    mv_cl.GetDeviceInfo(link->id, CL_DEVICE_SINGLE_FP_CONFIG, sizeof support, &support, NULL);
    const bool exact = support & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    cl_uint major = 0, minor = 0; /* left alone by other makers' drivers */
    mv_cl.GetDeviceInfo(link->id, NVIDIA_CAPABILITY_MAJOR, sizeof major, &major, NULL);
    mv_cl.GetDeviceInfo(link->id, NVIDIA_CAPABILITY_MINOR, sizeof minor, &minor, NULL);
    /* -w, since some drivers print warnings on the process's standard error. */
    int length =
        mv_format(options, OPTIONS_SIZE, "-cl-std=CL1.2 -w%s -DIS_GPU=%d -DNVIDIA_SM=%u",
                  exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "", is_gpu(link), 10 * major + minor);
    while (*variant && length < OPTIONS_SIZE) {
        const int word = (int)strcspn(variant, " ");
        length += mv_format(options + length, (size_t)(OPTIONS_SIZE - length), " -D%.*s", word, variant);
        variant += word + (variant[word] == ' ');
    }
}

static bool cache_path(const mv_opencl_link *link, const char *source, const char *options,
                       char path[PATH_SIZE]) {
    const char *own = getenv("MIVOX_CACHE"), *shared = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const char *root = own ? own : shared && *shared ? shared : home;
    if (!own && !is_gpu(link))
        return false; /* PoCL has a cache of its own, and would compile a second time to give a binary */
    if (!root || !*root || strlen(root) > PATH_SIZE / 2)
        return false;
    const int length = mv_format(path, PATH_SIZE, "%s%s", root,
                                 own            ? ""
                                 : root == home ? "/.cache/mivox"
                                                : "/mivox");
    if (mv_make_folder(path))
        return false;
    uint64_t key =
        mv_hash_text(mv_hash_text(mv_hash_text(MV_HASH_START, mv_dialect_source), source), options);
    const cl_device_info facts[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
    for (size_t i = 0; i < MV_COUNT(facts); i++) {
        char fact[1024] = "";
        mv_cl.GetDeviceInfo(link->id, facts[i], sizeof fact - 1, fact, NULL);
        key = mv_hash_text(key, fact);
    }
    mv_format(path + length, (size_t)(PATH_SIZE - length), "/%016" PRIx64 ".clbin", key);
    return true;
}

/* A cache file is a checksum and then the binary, since drivers crash on damaged binaries. */
static cl_program load_cached(const mv_opencl_link *link, const char *path, const char *options) {
    char *content;
    size_t size;
    if (mv_file_load(path, 256 * MV_MIB, &content, &size))
        return NULL;
    cl_program program = NULL;
    uint64_t checksum;
    if (size > sizeof checksum) {
        const unsigned char *binary = (unsigned char *)content + sizeof checksum;
        size -= sizeof checksum;
        memcpy(&checksum, content, sizeof checksum);
        if (checksum == mv_hash(MV_HASH_START, binary, size))
            program = mv_cl.CreateProgramWithBinary(link->context, 1, &link->id, &size, &binary, NULL, NULL);
    }
    if (program && mv_cl.BuildProgram(program, 1, &link->id, options, NULL, NULL) != CL_SUCCESS) {
        mv_cl.ReleaseProgram(program);
        program = NULL;
    }
    free(content);
    return program;
}

static void store_cached(cl_program program, const char *path) {
    uint64_t checksum;
    size_t size = 0;
    mv_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *content = size ? malloc(sizeof checksum + size) : NULL;
    if (!content)
        return;
    unsigned char *binary = content + sizeof checksum;
    if (mv_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS) {
        checksum = mv_hash(MV_HASH_START, binary, size);
        memcpy(content, &checksum, sizeof checksum);
        mivox_write_bytes(path, content, sizeof checksum + size);
    }
    free(content);
}

/* Appends "file:line" for a line of the text that follows the dialect, as its #line directives name it. */
static void append_place(mv_text *text, const char *source, long line) {
    const char *file = "kernel";
    long named = 1;
    for (; line > 1 && source; line--, named++) {
        if (strncmp(source, "#line ", 6) == 0) {
            char *after;
            named = strtol(source + 6, &after, 10) - 1;
            file = strncmp(after, " \"", 2) == 0 ? after + 2 : file;
        }
        source = strchr(source, '\n');
        source = source ? source + 1 : NULL;
    }
    mv_text_printf(text, "%.*s:%ld", (int)strcspn(file, "\"\n"), file, named);
}

/* NVIDIA's compiler ignores #line, and counts from the start of the dialect. */
static void append_log(mv_text *text, const char *log, const char *source) {
    static const char mark[] = "<kernel>:";
    long dialect_lines = 0;
    for (const char *letter = mv_dialect_source; *letter; letter++)
        dialect_lines += *letter == '\n';
    for (const char *found; (found = strstr(log, mark));) {
        char *after;
        const long line = strtol(found + strlen(mark), &after, 10) - dialect_lines;
        mv_text_append(text, log, (size_t)((line > 0 ? found : after) - log));
        if (line > 0)
            append_place(text, source, line);
        log = after;
    }
    mv_text_append(text, log, strlen(log));
    while (text->length && text->data[text->length - 1] == '\n')
        text->length--;
}

static mivox_status fail_with_log(const mv_opencl_link *link, cl_program program, const char *source) {
    size_t size = 0;
    mv_cl.GetProgramBuildInfo(program, link->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(1, size + 1);
    if (log)
        mv_cl.GetProgramBuildInfo(program, link->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    mv_text text = {0};
    append_log(&text, log ? log : "", source);
    mv_set_message("the kernel does not compile:\n%.*s", (int)text.length, text.data ? text.data : "");
    mv_text_discard(&text);
    free(log);
    return MIVOX_ERROR_UNSUPPORTED;
}

mivox_status mv_opencl_load_program(void *opened, const mv_kernel_file *file, const char *variant,
                                    void **loaded) {
    const mv_opencl_link *link = opened;
    char options[OPTIONS_SIZE], path[PATH_SIZE];
    spell_options(link, variant, options);
    const bool cached = cache_path(link, file->source, options, path);
    *loaded = cached ? load_cached(link, path, options) : NULL;
    if (*loaded)
        return MIVOX_OK;

    const char *parts[] = {mv_dialect_source, file->source};
    cl_int error;
    cl_program program = mv_cl.CreateProgramWithSource(link->context, MV_COUNT(parts), parts, NULL, &error);
    MV_TRY(mv_opencl_checked(error));
    error = mv_cl.BuildProgram(program, 1, &link->id, options, NULL, NULL);
    if (error) {
        const mivox_status status = error == CL_BUILD_PROGRAM_FAILURE
                                        ? fail_with_log(link, program, file->source)
                                        : mv_opencl_checked(error);
        mv_cl.ReleaseProgram(program);
        return status;
    }
    if (cached)
        store_cached(program, path);
    *loaded = program;
    return MIVOX_OK;
}
