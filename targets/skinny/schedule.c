/* The tweakey permutation repeats after 16 rounds, in which each cell takes 8 LFSR steps. So only the
 * first 16 round keys need cells moved; later ones follow from those with a few word operations. */
#include <stdbool.h>

#include "skinny_schedule.h"
#include "skinny_tables.h"

#define PERIOD 16
#define PERIOD_BYTES (PERIOD * sizeof(skinny_round_key))
#define USES_PER_PERIOD (PERIOD / 2)

/* For both cell sizes, the LFSR's polynomial makes 8 steps equal to the identity plus 2 steps. */
SKINNY_INLINE uint32_t lfsr2_eight_steps(uint32_t x)
{
#if SKINNY_CELL_BITS == 8
    return x ^ (x << 2 & ~SKINNY_EACH_CELL(3)) ^ ((x >> 6 ^ x >> 4) & SKINNY_EACH_CELL(3));
#else
    return x ^ skinny_lfsr2(skinny_lfsr2(x));
#endif
}

/* The inverse of the above. */
SKINNY_INLINE uint32_t lfsr3_eight_steps(uint32_t x)
{
#if SKINNY_CELL_BITS == 8
    x ^= x >> 6 & SKINNY_EACH_CELL(3);
    x ^= x << 2 & ~SKINNY_EACH_CELL(3);
    return x ^ (x << 4 & SKINNY_EACH_CELL(0xf0));
#else
    uint32_t middle = (x ^ x >> 2) & SKINNY_EACH_CELL(3);
    return (x & SKINNY_EACH_CELL(8)) ^ (x >> 2 & SKINNY_EACH_CELL(1)) ^ middle << 1 ^
           (middle << 3 & SKINNY_EACH_CELL(8)) ^ (middle >> 1 & SKINNY_EACH_CELL(1));
#endif
}

/* Sets or changes one row of the keys of rounds first, first + 16, and so on. */
SKINNY_INLINE void spread_row(skinny_schedule *schedule, const skinny_tweakey_half *half, unsigned first,
                              unsigned row, bool fresh)
{
    uint32_t tk[3] = {0};
    SKINNY_UNROLLED
    for (unsigned array = 0; array < SKINNY_TWEAKEY_ARRAYS; array++)
        tk[array] = row ? skinny_shift_row(half->arrays[array][1], 1) : half->arrays[array][0];
    for (unsigned round = first; round < SKINNY_ROUNDS; round += PERIOD) {
        uint32_t *key = &schedule->keys[round].rows[row];
        *key = (fresh ? skinny_constant_key(round).rows[row] : *key) ^ tk[0] ^ tk[1] ^ tk[2];
        tk[1] = lfsr2_eight_steps(tk[1]);
        tk[2] = lfsr3_eight_steps(tk[2]);
    }
}

SKINNY_INLINE void expand(skinny_schedule *schedule, skinny_tweakey *tweakey, bool fresh)
{
    for (unsigned round = 0; round < PERIOD; round++) {
        skinny_tweakey_half *half = &tweakey->halves[round % 2];
        if (round > 0)
            skinny_advance_half(half);
        spread_row(schedule, half, round, 0, fresh);
        spread_row(schedule, half, round, 1, fresh);
    }
}

void skinny_schedule_expand(skinny_schedule *schedule, skinny_tweakey *tweakey)
{
    expand(schedule, tweakey, true);
}

void skinny_schedule_xor(skinny_schedule *schedule, skinny_tweakey *difference)
{
    expand(schedule, difference, false);
}

SKINNY_INLINE void follow_half(skinny_schedule *schedule, unsigned array, unsigned half, const uint32_t start[2])
{
    uint32_t rows[2] = {start[0], start[1]};
    for (unsigned first = half; first < PERIOD; first += 2) {
        if (first > 0)
            skinny_advance_rows(array, rows);
        uint32_t top = rows[0], second = skinny_shift_row(rows[1], 1);
        for (unsigned round = first; round < SKINNY_ROUNDS; round += PERIOD) {
            schedule->keys[round].rows[0] ^= top;
            schedule->keys[round].rows[1] ^= second;
            if (array == 1) {
                top = lfsr2_eight_steps(top);
                second = lfsr2_eight_steps(second);
            }
        }
    }
}

void skinny_schedule_xor_tk1(skinny_schedule *schedule, unsigned half, const uint32_t rows[2])
{
    follow_half(schedule, 0, half, rows);
}

void skinny_schedule_xor_tk2(skinny_schedule *schedule, unsigned half, const uint32_t rows[2])
{
    follow_half(schedule, 1, half, rows);
}

/* Adds a cell to the first count rounds of a period that use it. Returns the cell a period later. */
SKINNY_INLINE uint32_t add_cell(uint8_t *period, const uint8_t *places, unsigned count, unsigned array,
                                uint32_t cell)
{
    uint32_t later = array == 1 ? lfsr2_eight_steps(cell) : lfsr3_eight_steps(cell);
    SKINNY_UNROLLED
    for (unsigned step = 0; step < USES_PER_PERIOD; step++) {
        if (step == count)
            break;
#if SKINNY_CELL_BITS == 8
        /* An LFSR slides a window over its bit stream, of which cell and later are 16 bits. */
        period[places[step]] ^= array == 1 ? (cell << 8 | later) >> (8 - step) : (later << 8 | cell) >> step;
#else
        period[places[step]] ^= cell;
        cell = skinny_lfsr(array, cell);
#endif
    }
    return later;
}

SKINNY_INLINE void follow_cell(skinny_schedule *schedule, unsigned array, unsigned cell, uint32_t difference)
{
    static const uint8_t all_places[16 * USES_PER_PERIOD] = {SKINNY_CELL_PLACES};
    const uint8_t *places = &all_places[cell * USES_PER_PERIOD];
    uint8_t *period = (uint8_t *)schedule, *last_period = period + SKINNY_ROUNDS / PERIOD * PERIOD_BYTES;
    bool in_odd_rounds = cell >= 8;
    if (in_odd_rounds)
        difference = skinny_lfsr(array, difference);
    _Pragma("GCC unroll 1")
    for (; period != last_period; period += PERIOD_BYTES)
        difference = add_cell(period, places, USES_PER_PERIOD, array, difference);
    add_cell(period, places, (SKINNY_ROUNDS % PERIOD + !in_odd_rounds) / 2, array, difference);
}

void skinny_schedule_xor_cell(skinny_schedule *schedule, unsigned array, unsigned cell, uint32_t difference)
{
    if (SKINNY_TWEAKEY_ARRAYS == 2 || array == 1)
        follow_cell(schedule, 1, cell, difference);
    else
        follow_cell(schedule, 2, cell, difference);
}
