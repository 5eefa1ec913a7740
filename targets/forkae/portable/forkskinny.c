/* ForkSkinny in the least memory: every call runs the tweakey schedule beside the rounds. Constant time. */
#include "forkskinny_skinny.h"
#include "leakbench_rounds.h"
#include "skinny_round.h"

/* The schedule at one round. */
typedef struct {
    skinny_tweakey tweakey;
    unsigned round;
} cursor;

void forkskinny_init(forkskinny_context *context, const uint8_t *key, const forkskinny_tweak *tweak)
{
    forkskinny_load_tweakey(context, key, tweak);
}

void forkskinny_xor_tweak(forkskinny_context *context, const forkskinny_tweak *difference)
{
    for (unsigned array = FORKSKINNY_KEY_ARRAYS; array < SKINNY_TWEAKEY_ARRAYS; array++) {
        const uint32_t *block = difference->words + (array - FORKSKINNY_KEY_ARRAYS) * SKINNY_BLOCK_WORDS;
        for (unsigned row = 0; row < 4; row++)
            context->halves[row / 2].arrays[array][row % 2] ^= skinny_load_row(block, row);
    }
}

void forkskinny_xor_counter(forkskinny_context *context, unsigned position, uint8_t difference)
{
    unsigned cell = FORKSKINNY_CELL_OF(position);
    uint32_t cells = SKINNY_CELL_BITS == 8 ? difference : difference >> 4 | (difference & 0x0f) << 8;
    context->halves[cell / 8].arrays[FORKSKINNY_ARRAY_OF(position)][cell / 4 % 2] ^= cells << 8 * (cell % 4);
}

static void advance(cursor *at)
{
    skinny_advance_half(&at->tweakey.halves[++at->round % 2]);
}

static void skip_to(cursor *at, unsigned round)
{
    while (at->round < round)
        advance(at);
}

SKINNY_INLINE skinny_round_key round_key(const cursor *at)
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

static void run_forwards(skinny_state *state, cursor *at, unsigned count)
{
    skinny_state rows = *state;
    while (count--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        skinny_sub_cells(&rows);
        skinny_linear_layer(&rows, round_key(at));
        advance(at);
    }
    *state = rows;
}

static void run_backwards(skinny_state *state, cursor *at, unsigned count)
{
    skinny_state rows = *state;
    while (count--) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        skinny_rewind_half(&at->tweakey.halves[at->round-- % 2]);
        skinny_inverse_linear_layer(&rows, round_key(at));
        skinny_inverse_sub_cells(&rows);
    }
    *state = rows;
}

static void run_branch(forkskinny_block *output, const skinny_state *fork, cursor *at, forkskinny_branch branch)
{
    skinny_state state = *fork;
    forkskinny_cross_fork(&state, branch);
    skip_to(at, forkskinny_first_round(branch));
    run_forwards(&state, at, FORKSKINNY_BRANCH_ROUNDS);
    skinny_store(output->words, &state);
}

void forkskinny_encrypt(const forkskinny_context *context, forkskinny_block *c0, forkskinny_block *c1,
                        const forkskinny_block *input)
{
    cursor at = {*context, 0};
    skinny_state fork = skinny_load(input->words);
    run_forwards(&fork, &at, FORKSKINNY_TRUNK_ROUNDS);
    if (c1)
        run_branch(c1, &fork, &at, FORKSKINNY_C1);
    if (c0)
        run_branch(c0, &fork, &at, FORKSKINNY_C0);
}

void forkskinny_decrypt(const forkskinny_context *context, forkskinny_block *input, forkskinny_block *other,
                        const forkskinny_block *output, forkskinny_branch branch)
{
    cursor at_fork = {*context, 0};
    skip_to(&at_fork, FORKSKINNY_TRUNK_ROUNDS);

    cursor at = at_fork;
    skinny_state state = skinny_load(output->words);
    skip_to(&at, forkskinny_first_round(branch) + FORKSKINNY_BRANCH_ROUNDS);
    run_backwards(&state, &at, FORKSKINNY_BRANCH_ROUNDS);
    forkskinny_cross_fork(&state, branch);

    if (other) {
        at = at_fork;
        run_branch(other, &state, &at, forkskinny_other_branch(branch));
    }
    run_backwards(&state, &at_fork, FORKSKINNY_TRUNK_ROUNDS);
    skinny_store(input->words, &state);
}
