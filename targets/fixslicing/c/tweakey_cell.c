/* Follows one cell through the tweakey schedule. */
#include "layout.h"

/* Where a cell of the top rows is two rounds later. */
static const uint8_t next_position[8] = {2, 0, 4, 7, 6, 3, 5, 1};

UNROLLED void add_cell(uint32_t *keys, unsigned cell, uint32_t value, unsigned rounds, unsigned array)
{
    unsigned position = cell % 8;
    for (unsigned first = cell / 8; first < 16; first += 2) {
        if (first > 0) {
            position = next_position[position];
            value = lfsr_step(value, array);
        }
        unsigned row = position / 4, column = (position + turn_of(row, first % 4)) % 4;
        /* The even bits in byte 0 and the odd bits in byte 1: a leap moves bits by even distances. */
        uint32_t planes = ((value & 0x55) | (value & 0xaa) << 7) << row;
        uint8_t *bytes = (uint8_t *)keys + column;
        for (unsigned offset = 8 * first; offset < 8 * rounds; offset += 8 * 16) {
            bytes[offset] ^= (uint8_t)planes;
            bytes[offset + 4] ^= (uint8_t)(planes >> 8);
            planes = lfsr_leap(planes, array);
        }
    }
}

void fixslice_add_cell(uint32_t *keys, unsigned cell, uint8_t value, unsigned rounds)
{
    if (cell < 32)
        add_cell(keys, cell % 16, value, rounds, 2);
    else
        add_cell(keys, cell % 16, value, rounds, 3);
}
