/* ForkSkinny on a stored schedule. The strategy adds one of the files in skinny/rounds. */
#include "forkskinny_skinny.h"

void forkskinny_init(forkskinny_context *context, const uint8_t *key, const forkskinny_tweak *tweak)
{
    skinny_tweakey tweakey;
    forkskinny_load_tweakey(&tweakey, key, tweak);
    skinny_schedule_expand(context, &tweakey);
}

void forkskinny_xor_tweak(forkskinny_context *context, const forkskinny_tweak *difference)
{
    skinny_tweakey tweakey;
    forkskinny_load_tweakey(&tweakey, NULL, difference);
    skinny_schedule_xor(context, &tweakey);
}

void forkskinny_xor_counter(forkskinny_context *context, unsigned position, uint8_t difference)
{
    unsigned array = FORKSKINNY_ARRAY_OF(position), cell = FORKSKINNY_CELL_OF(position);
#if SKINNY_CELL_BITS == 8
    skinny_schedule_xor_cell(context, array, cell, difference);
#else
    if (difference >> 4)
        skinny_schedule_xor_cell(context, array, cell, difference >> 4);
    if (difference & 0x0f)
        skinny_schedule_xor_cell(context, array, cell + 1, difference & 0x0f);
#endif
}

SKINNY_INLINE void run_branch(const forkskinny_context *context, forkskinny_block *output, skinny_state state,
                              forkskinny_branch branch)
{
    forkskinny_cross_fork(&state, branch);
    skinny_encrypt_rounds(&state, context->keys + forkskinny_first_round(branch), FORKSKINNY_BRANCH_ROUNDS);
    skinny_store(output->words, &state);
}

void forkskinny_encrypt(const forkskinny_context *context, forkskinny_block *c0, forkskinny_block *c1,
                        const forkskinny_block *input)
{
    skinny_state state = skinny_load(input->words);
    skinny_encrypt_rounds(&state, context->keys, FORKSKINNY_TRUNK_ROUNDS);
#ifdef SKINNY_PAIRED_ROUNDS
    if (c0 && c1) {
        skinny_state left = state;
        forkskinny_cross_fork(&left, FORKSKINNY_C0);
        skinny_encrypt_pair(&left, &state, context->keys + FORKSKINNY_C0_FIRST_ROUND,
                            context->keys + FORKSKINNY_C1_FIRST_ROUND, FORKSKINNY_BRANCH_ROUNDS);
        skinny_store(c0->words, &left);
        skinny_store(c1->words, &state);
        return;
    }
#endif
    if (c1)
        run_branch(context, c1, state, FORKSKINNY_C1);
    if (c0)
        run_branch(context, c0, state, FORKSKINNY_C0);
}

void forkskinny_decrypt(const forkskinny_context *context, forkskinny_block *input, forkskinny_block *other,
                        const forkskinny_block *output, forkskinny_branch branch)
{
    skinny_state state = skinny_load(output->words);
    skinny_decrypt_rounds(&state, context->keys + forkskinny_first_round(branch), FORKSKINNY_BRANCH_ROUNDS);
    forkskinny_cross_fork(&state, branch);
    if (other)
        run_branch(context, other, state, forkskinny_other_branch(branch));
    skinny_decrypt_rounds(&state, context->keys, FORKSKINNY_TRUNK_ROUNDS);
    skinny_store(input->words, &state);
}
