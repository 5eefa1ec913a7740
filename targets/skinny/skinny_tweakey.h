/* The tweakey schedule, one round at a time. No branch or address depends on the tweakey. */
#ifndef SKINNY_TWEAKEY_H
#define SKINNY_TWEAKEY_H

#include "skinny.h"

/* Two rows of every array. Each round swaps the halves of the arrays, so here they stay in place:
 * even rounds use the first half and odd rounds the second. */
typedef struct {
    uint32_t arrays[SKINNY_TWEAKEY_ARRAYS][2];
} skinny_tweakey_half;

typedef struct {
    skinny_tweakey_half halves[2];
} skinny_tweakey;

/* Fills count arrays from consecutive blocks, beginning with array first (0 is TK1). */
SKINNY_INLINE void skinny_load_arrays(skinny_tweakey *tweakey, unsigned first, unsigned count,
                                      const uint32_t *blocks)
{
    for (unsigned array = first; array < first + count; array++, blocks += SKINNY_BLOCK_WORDS) {
        SKINNY_UNROLLED
        for (unsigned row = 0; row < 4; row++)
            tweakey->halves[row / 2].arrays[array][row % 2] = skinny_load_row(blocks, row);
    }
}

/* TK2's LFSR on four cells. TK3's is its inverse. */
SKINNY_INLINE uint32_t skinny_lfsr2(uint32_t x)
{
#if SKINNY_CELL_BITS == 8
    return (x << 1 & ~SKINNY_EACH_CELL(1)) | ((x >> 7 ^ x >> 5) & SKINNY_EACH_CELL(1));
#else
    return (x << 1 & SKINNY_EACH_CELL(0x0e)) | ((x >> 3 ^ x >> 2) & SKINNY_EACH_CELL(1));
#endif
}

SKINNY_INLINE uint32_t skinny_lfsr3(uint32_t x)
{
#if SKINNY_CELL_BITS == 8
    return (x & ~SKINNY_EACH_CELL(1)) >> 1 | ((x ^ x >> 6) & SKINNY_EACH_CELL(1)) << 7;
#else
    return (x & SKINNY_EACH_CELL(0x0e)) >> 1 | ((x ^ x >> 3) & SKINNY_EACH_CELL(1)) << 3;
#endif
}

SKINNY_INLINE uint32_t skinny_lfsr(unsigned array, uint32_t cells)
{
    return array == 0 ? cells : array == 1 ? skinny_lfsr2(cells) : skinny_lfsr3(cells);
}

SKINNY_INLINE uint32_t skinny_inverse_lfsr(unsigned array, uint32_t cells)
{
    return array == 0 ? cells : array == 1 ? skinny_lfsr3(cells) : skinny_lfsr2(cells);
}

/* Brings two rows of an array from the bottom to the top: their cells become 1 7 0 5 and 2 6 4 3. */
SKINNY_INLINE void skinny_advance_rows(unsigned array, uint32_t rows[2])
{
    uint32_t p = rows[0], q = rows[1];
    rows[0] = skinny_lfsr(array, (p >> 8 & 0xff) | q >> 24 << 8 | (p & 0xff) << 16 | q >> 8 << 24);
    rows[1] = skinny_lfsr(array, (p >> 16 & 0xff) | (q >> 8 & 0xff00) | (q & 0xff) << 16 | p >> 24 << 24);
}

SKINNY_INLINE void skinny_advance_half(skinny_tweakey_half *half)
{
    SKINNY_UNROLLED
    for (unsigned array = 0; array < SKINNY_TWEAKEY_ARRAYS; array++)
        skinny_advance_rows(array, half->arrays[array]);
}

SKINNY_INLINE void skinny_rewind_half(skinny_tweakey_half *half)
{
    SKINNY_UNROLLED
    for (unsigned array = 0; array < SKINNY_TWEAKEY_ARRAYS; array++) {
        uint32_t *rows = half->arrays[array];
        uint32_t p = skinny_inverse_lfsr(array, rows[0]), q = skinny_inverse_lfsr(array, rows[1]);
        rows[0] = (p >> 16 & 0xff) | (p & 0xff) << 8 | (q & 0xff) << 16 | q >> 24 << 24;
        rows[1] = (q >> 16 & 0xff) | p >> 24 << 8 | (q & 0xff00) << 8 | p >> 8 << 24;
    }
}

/* Returns the constants' share of a round key. */
SKINNY_INLINE skinny_round_key skinny_constant_key(unsigned round)
{
    static const uint8_t constants[] = {SKINNY_ROUND_CONSTANTS};
    uint32_t constant = constants[round];
    return (skinny_round_key){{(constant & 0x0f) | SKINNY_ROW0_CONSTANT, constant >> 4 << 8}};
}

#endif
