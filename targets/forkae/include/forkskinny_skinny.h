/* What back ends on the shared SKINNY code have in common. */
#ifndef FORKSKINNY_SKINNY_H
#define FORKSKINNY_SKINNY_H

#include <stddef.h>

#include "forkskinny.h"
#include "little_endian.h"
#include "skinny_tweakey.h"

#define FORKSKINNY_KEY_ARRAYS (FORKSKINNY_KEY_BYTES / FORKSKINNY_BLOCK_BYTES)

/* A key of NULL stands for zeros, as in a difference of the tweak. */
SKINNY_INLINE void forkskinny_load_tweakey(skinny_tweakey *tweakey, const uint8_t *key,
                                           const forkskinny_tweak *tweak)
{
    uint32_t words[FORKSKINNY_KEY_BYTES / 4];
    for (unsigned i = 0; i < FORKSKINNY_KEY_BYTES / 4; i++)
        words[i] = key ? load_le32(key + 4 * i) : 0;
    skinny_load_arrays(tweakey, 0, FORKSKINNY_KEY_ARRAYS, words);
    skinny_load_arrays(tweakey, FORKSKINNY_KEY_ARRAYS, SKINNY_TWEAKEY_ARRAYS - FORKSKINNY_KEY_ARRAYS,
                       tweak->words);
}

/* The tweakey array of a byte of the tweak, and the first of its one or two cells. */
#define FORKSKINNY_ARRAY_OF(position) (FORKSKINNY_KEY_ARRAYS + (position) / FORKSKINNY_BLOCK_BYTES)
#define FORKSKINNY_CELL_OF(position) ((position) % FORKSKINNY_BLOCK_BYTES * (8 / SKINNY_CELL_BITS))

SKINNY_INLINE unsigned forkskinny_first_round(forkskinny_branch branch)
{
    return branch == FORKSKINNY_C0 ? FORKSKINNY_C0_FIRST_ROUND : FORKSKINNY_C1_FIRST_ROUND;
}

SKINNY_INLINE forkskinny_branch forkskinny_other_branch(forkskinny_branch branch)
{
    return branch == FORKSKINNY_C0 ? FORKSKINNY_C1 : FORKSKINNY_C0;
}

/* Goes from the end of the trunk to the start of a branch, or back. */
SKINNY_INLINE void forkskinny_cross_fork(skinny_state *state, forkskinny_branch branch)
{
    static const forkskinny_block constant = {.bytes = {FORKSKINNY_BRANCH_CONSTANT}};
    if (branch == FORKSKINNY_C0) {
        SKINNY_UNROLLED
        for (unsigned row = 0; row < 4; row++)
            state->rows[row] ^= skinny_load_row(constant.words, row);
    }
}

#endif
