/* ForkSkinny in the least memory: every call runs the tweakey schedule beside the rounds. Constant time. */
#include "forkskinny_skinny.h"
#include "skinny_cursor.h"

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

static void run_branch(forkskinny_block *output, const skinny_state *fork, skinny_cursor *at,
                       forkskinny_branch branch)
{
    skinny_state state = *fork;
    forkskinny_cross_fork(&state, branch);
    skinny_skip_to(at, forkskinny_first_round(branch));
    skinny_run_forwards(&state, at, FORKSKINNY_BRANCH_ROUNDS);
    skinny_store(output->words, &state);
}

void forkskinny_encrypt(const forkskinny_context *context, forkskinny_block *c0, forkskinny_block *c1,
                        const forkskinny_block *input)
{
    skinny_cursor at = {*context, 0};
    skinny_state fork = skinny_load(input->words);
    skinny_run_forwards(&fork, &at, FORKSKINNY_TRUNK_ROUNDS);
    if (c1)
        run_branch(c1, &fork, &at, FORKSKINNY_C1);
    if (c0)
        run_branch(c0, &fork, &at, FORKSKINNY_C0);
}

void forkskinny_decrypt(const forkskinny_context *context, forkskinny_block *input, forkskinny_block *other,
                        const forkskinny_block *output, forkskinny_branch branch)
{
    skinny_cursor at_fork = {*context, 0};
    skinny_skip_to(&at_fork, FORKSKINNY_TRUNK_ROUNDS);

    skinny_cursor at = at_fork;
    skinny_state state = skinny_load(output->words);
    skinny_skip_to(&at, forkskinny_first_round(branch) + FORKSKINNY_BRANCH_ROUNDS);
    skinny_run_backwards(&state, &at, FORKSKINNY_BRANCH_ROUNDS);
    forkskinny_cross_fork(&state, branch);

    if (other) {
        at = at_fork;
        run_branch(other, &state, &at, forkskinny_other_branch(branch));
    }
    skinny_run_backwards(&state, &at_fork, FORKSKINNY_TRUNK_ROUNDS);
    skinny_store(input->words, &state);
}
