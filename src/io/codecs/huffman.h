/* Building the prefix codes of a deflate block. */
#ifndef MV_IO_HUFFMAN_H
#define MV_IO_HUFFMAN_H

#include "core/types.h"

enum { MV_MOST_SYMBOLS = 288 };

/* Gives each symbol that occurs a code of at most `longest` bits, as `length | reversed code << 8`.
 * The code is complete: where fewer than two symbols occur, others are added. */
void mv_huffman_codes(const u32 *counts, int symbol_count, int longest, u32 *codes);

#endif
