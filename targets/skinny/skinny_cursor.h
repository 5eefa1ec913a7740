/* Rounds with the tweakey schedule running beside them, which needs the least memory. Constant time. */
#ifndef SKINNY_CURSOR_H
#define SKINNY_CURSOR_H

#include "leakbench_rounds.h"
#include "skinny_round.h"
#include "skinny_tweakey.h"

/* Not inline, which would copy the rounds into every caller; a cipher need not use them all. */
#define SKINNY_SHARED static __attribute__((unused))

/* The schedule at one round. */
typedef struct {
    skinny_tweakey tweakey;
    unsigned round;
} skinny_cursor;

SKINNY_SHARED void skinny_advance(skinny_cursor *at)
{
    skinny_advance_half(&at->tweakey.halves[++at->round % 2]);
}

SKINNY_SHARED void skinny_skip_to(skinny_cursor *at, unsigned round)
{
    while (at->round < round)
        skinny_advance(at);
}

SKINNY_INLINE skinny_round_key skinny_current_key(const skinny_cursor *at)
{
    const skinny_tweakey_half *half = &at->tweakey.halves[at->round % 2];
    skinny_round_key key = skinny_constant_key(at->round);
    uint32_t second_row = 0;
    SKINNY_UNROLLED
    for (unsigned array = 0; array < SKINNY_TWEAKEY_ARRAYS; array++) {
        key.rows[0] ^= half->arrays[array][0];
        second_row ^= half->arrays[array][1];
    }
    key.rows[1] ^= skinny_shift_row(second_row, 1);
    return key;
}

SKINNY_SHARED void skinny_run_forwards(skinny_state *state, skinny_cursor *at, unsigned count)
{
    skinny_state rows = *state;
    while (count--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        skinny_sub_cells(&rows);
        skinny_linear_layer(&rows, skinny_current_key(at));
        skinny_advance(at);
    }
    *state = rows;
}

SKINNY_SHARED void skinny_run_backwards(skinny_state *state, skinny_cursor *at, unsigned count)
{
    skinny_state rows = *state;
    while (count--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        skinny_rewind_half(&at->tweakey.halves[at->round-- % 2]);
        skinny_inverse_linear_layer(&rows, skinny_current_key(at));
        skinny_inverse_sub_cells(&rows);
    }
    *state = rows;
}

#endif
