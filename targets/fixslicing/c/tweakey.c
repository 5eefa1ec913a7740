/* The tweakey schedule, half an array at a time. */
#include "layout.h"

UNROLLED uint32_t moved(uint32_t row, unsigned from, unsigned to)
{
    return (row >> 8 * from & 0xff) << 8 * to;
}

UNROLLED void add_half(uint32_t *keys, const uint32_t *half, unsigned parity, unsigned rounds, unsigned array)
{
    uint32_t top = load_row(half, 0), second = load_row(half, 1);
    for (unsigned first = parity; first < 16; first += 2) {
        if (first > 0) { /* the cells become 1 7 0 5 and 2 6 4 3 */
            uint32_t next = moved(top, 1, 0) | moved(second, 3, 1) | moved(top, 0, 2) | moved(second, 1, 3);
            second = moved(top, 2, 0) | moved(second, 2, 1) | moved(second, 0, 2) | moved(top, 3, 3);
            top = lfsr_step(next, array);
            second = lfsr_step(second, array);
        }
        uint32_t row0 = rotate_left(top, 8 * turn_of(0, first % 4));
        uint32_t row1 = rotate_left(second, 8 * turn_of(1, first % 4));
        for (unsigned round = first; round < rounds; round += 16) {
            uint32_t even = row0, odd = row1;
            swap_bits(&even, &odd, 1, 0x55);
            keys[2 * round * FIXSLICE_STRIDE] ^= even;
            keys[(2 * round + 1) * FIXSLICE_STRIDE] ^= odd;
            row0 = lfsr_leap(row0, array);
            row1 = lfsr_leap(row1, array);
        }
    }
}

void fixslice_add_tk1(uint32_t *keys, const uint32_t *half, unsigned parity, unsigned rounds)
{
    add_half(keys, half, parity, rounds, 1);
}

void fixslice_add_tk2(uint32_t *keys, const uint32_t *half, unsigned parity, unsigned rounds)
{
    add_half(keys, half, parity, rounds, 2);
}

void fixslice_add_tk3(uint32_t *keys, const uint32_t *half, unsigned parity, unsigned rounds)
{
    add_half(keys, half, parity, rounds, 3);
}
