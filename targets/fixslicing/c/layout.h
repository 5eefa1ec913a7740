/* Where fixslice.h puts rows and cells. */
#ifndef FIXSLICE_LAYOUT_H
#define FIXSLICE_LAYOUT_H

#include "fixslice.h"

#define EACH_BYTE 0x01010101u

/* The phase must reach these functions as a constant, or every rotation is computed at run time. */
#define UNROLLED static inline __attribute__((always_inline))

UNROLLED unsigned slot_of(unsigned row, unsigned phase)
{
    return (row - phase) % 4;
}

UNROLLED unsigned turn_of(unsigned row, unsigned phase)
{
    return (phase * (phase + 1) / 2 - phase * row) % 4;
}

UNROLLED uint32_t rotate_left(uint32_t word, unsigned amount)
{
    return word << amount % 32 | word >> -amount % 32;
}

/* Exchanges the given bits of each byte of b with the bits of a that lie distance higher. */
UNROLLED void swap_bits(uint32_t *a, uint32_t *b, unsigned distance, uint32_t bits)
{
    uint32_t difference = (*a >> distance ^ *b) & bits * EACH_BYTE;
    *b ^= difference;
    *a ^= difference << distance;
}

/* Returns a row of a block or a tweakey array, with one cell in each byte. */
static inline uint32_t load_row(const uint32_t *block, unsigned row)
{
#if FIXSLICE_CELL_BITS == 8
    return block[row * FIXSLICE_STRIDE];
#else
    uint32_t pairs = block[row / 2 * FIXSLICE_STRIDE] >> 16 * (row % 2);
    pairs = (pairs & 0xff) | (pairs & 0xff00) << 8;
    return (pairs >> 4 | pairs << 8) & 0x0f * EACH_BYTE;
#endif
}

/* The LFSRs, on every byte of a word. */
UNROLLED uint32_t lfsr2(uint32_t cells)
{
#if FIXSLICE_CELL_BITS == 8
    return (cells << 1 & 0xfe * EACH_BYTE) | ((cells >> 7 ^ cells >> 5) & EACH_BYTE);
#else
    return (cells << 1 & 0x0e * EACH_BYTE) | ((cells >> 3 ^ cells >> 2) & EACH_BYTE);
#endif
}

UNROLLED uint32_t lfsr3(uint32_t cells)
{
#if FIXSLICE_CELL_BITS == 8
    return (cells >> 1 & 0x7f * EACH_BYTE) | ((cells << 7 ^ cells << 1) & 0x80 * EACH_BYTE);
#else
    return (cells >> 1 & 0x07 * EACH_BYTE) | ((cells << 3 ^ cells) & 0x08 * EACH_BYTE);
#endif
}

/* One step of the LFSR of array 1, 2 or 3. */
UNROLLED uint32_t lfsr_step(uint32_t cells, unsigned array)
{
    return array == 1 ? cells : array == 2 ? lfsr2(cells) : lfsr3(cells);
}

/* Eight steps: after 16 rounds every cell is back in its place, and only this has changed it. */
UNROLLED uint32_t lfsr_leap(uint32_t cells, unsigned array)
{
#if FIXSLICE_CELL_BITS == 8
    if (array == 2) {
        cells ^= cells << 2 & 0xfc * EACH_BYTE;
        cells ^= cells >> 6 & 0x03 * EACH_BYTE;
    } else if (array == 3) {
        cells ^= cells >> 6 & 0x03 * EACH_BYTE;
        cells ^= cells << 2 & 0xfc * EACH_BYTE;
        cells ^= cells << 4 & 0xf0 * EACH_BYTE;
    }
#else
    for (unsigned step = 0; step < 8; step++)
        cells = lfsr_step(cells, array);
#endif
    return cells;
}

#endif
