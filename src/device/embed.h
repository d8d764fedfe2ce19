#ifndef MV_DEVICE_EMBED_H
#define MV_DEVICE_EMBED_H

/* Defines `const char symbol[]` as a file's bytes and a closing zero. */
#define MV_EMBED(symbol, path)                                                                               \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol            \
            ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                                                \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses)   \
                                                                      */

#endif
