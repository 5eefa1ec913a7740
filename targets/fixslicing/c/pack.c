/* Between blocks and fixsliced states. */
#include "layout.h"

/* Exchanges a word's number with the low two bits of each bit's position. */
static void transpose(uint32_t words[4])
{
    swap_bits(&words[0], &words[1], 1, 0x55);
    swap_bits(&words[2], &words[3], 1, 0x55);
    swap_bits(&words[0], &words[2], 2, 0x33);
    swap_bits(&words[1], &words[3], 2, 0x33);
}

#if FIXSLICE_CELL_BITS == 4
static uint32_t narrow_row(uint32_t cells)
{
    cells &= 0x0f * EACH_BYTE;
    cells = cells << 4 | cells >> 8;
    return (cells & 0xff) | (cells >> 8 & 0xff00);
}
#endif

void fixslice_pack(uint32_t *state, const uint32_t *block, unsigned round)
{
    uint32_t words[4];
    for (unsigned row = 0; row < 4; row++)
        words[slot_of(row, round % 4)] = rotate_left(load_row(block, row), 8 * turn_of(row, round % 4));
    transpose(words);
    for (unsigned i = 0; i < 4; i++)
        state[i * FIXSLICE_STRIDE] = words[i];
}

void fixslice_unpack(uint32_t *block, const uint32_t *state, unsigned round)
{
    uint32_t words[4], rows[4];
    for (unsigned i = 0; i < 4; i++)
        words[i] = state[i * FIXSLICE_STRIDE];
    transpose(words);
    for (unsigned row = 0; row < 4; row++)
        rows[row] = rotate_left(words[slot_of(row, round % 4)], 32 - 8 * turn_of(row, round % 4));
#if FIXSLICE_CELL_BITS == 8
    for (unsigned row = 0; row < 4; row++)
        block[row * FIXSLICE_STRIDE] = rows[row];
#else
    block[0] = narrow_row(rows[0]) | narrow_row(rows[1]) << 16;
    block[FIXSLICE_STRIDE] = narrow_row(rows[2]) | narrow_row(rows[3]) << 16;
#endif
}
