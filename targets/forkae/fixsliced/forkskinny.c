/* ForkSkinny on fixsliced rounds. The C0 branch starts in another phase than the one the trunk ends in,
 * so it passes through the block's layout, where it also takes the branch constant. */
#include "forkskinny.h"

#include <stddef.h>

#include "fixslice.h"
#include "fixslice_constants.h"
#include "forkskinny_constants.h"

#define FORK FORKSKINNY_TRUNK_ROUNDS
#define C0_FIRST FORKSKINNY_C0_FIRST_ROUND
#define TWEAK_HALVES ((FORKSKINNY_TWEAK_BYTES + 7) / 8)

typedef struct {
    uint32_t words[4];
} sliced_state;

static const forkskinny_block branch_constant = {.bytes = {FORKSKINNY_BRANCH_CONSTANT}};

/* In pieces of a size that compilers move with multiple loads and stores; a word at a time takes twice as long. */
static void copy_constants(uint32_t *keys)
{
    typedef struct {
        uint32_t words[6];
    } three_keys;
    _Static_assert(FORKSKINNY_ROUNDS % 3 == 0, "the keys divide into pieces");
    for (unsigned i = 0; i < FORKSKINNY_ROUNDS / 3; i++) {
        ((three_keys *)keys)[i] = ((const three_keys *)fixslice_constants)[i];
        __asm__(""); /* keeps the loop from becoming a call of memcpy */
    }
}

/* Crosses between the fork and the start of the C0 branch, in either direction. */
static void cross(sliced_state *state, unsigned from_round, unsigned to_round)
{
    uint32_t block[4];
    fixslice_unpack(block, state->words, from_round);
    for (unsigned i = 0; i < 4; i++)
        block[i] ^= branch_constant.words[i];
    fixslice_pack(state->words, block, to_round);
}

static void run_branch(const forkskinny_context *context, forkskinny_block *output, const sliced_state *fork,
                       forkskinny_branch branch)
{
    unsigned first = branch == FORKSKINNY_C0 ? C0_FIRST : FORK;
    sliced_state state = *fork;
    if (branch == FORKSKINNY_C0)
        cross(&state, FORK, C0_FIRST);
    fixslice_forwards(state.words, context->keys, first, first + FORKSKINNY_BRANCH_ROUNDS);
    fixslice_unpack(output->words, state.words, first + FORKSKINNY_BRANCH_ROUNDS);
}

void forkskinny_init(forkskinny_context *context, const uint8_t *key, const forkskinny_tweak *tweak)
{
    forkskinny_block aligned_key;
    for (unsigned i = 0; i < FORKSKINNY_KEY_BYTES; i++)
        aligned_key.bytes[i] = key[i];
    copy_constants(context->keys);
    fixslice_add_tk1(context->keys, aligned_key.words, 0, FORKSKINNY_ROUNDS);
    fixslice_add_tk1(context->keys, aligned_key.words + 2, 1, FORKSKINNY_ROUNDS);
    forkskinny_xor_tweak(context, tweak);
}

void forkskinny_xor_tweak(forkskinny_context *context, const forkskinny_tweak *difference)
{
    for (unsigned half = 0; half < TWEAK_HALVES; half++)
        fixslice_add_half(context->keys, difference->words + 2 * half, 2 + half, FORKSKINNY_TWEAKEY_ARRAYS,
                          FORKSKINNY_ROUNDS);
}

void forkskinny_xor_counter(forkskinny_context *context, unsigned position, uint8_t difference)
{
    fixslice_add_cell(context->keys, FORKSKINNY_KEY_BYTES + position, difference, FORKSKINNY_ROUNDS);
}

void forkskinny_encrypt(const forkskinny_context *context, forkskinny_block *c0, forkskinny_block *c1,
                        const forkskinny_block *input)
{
    sliced_state state;
    fixslice_pack(state.words, input->words, 0);
    fixslice_forwards(state.words, context->keys, 0, FORK);
    if (c1 != NULL)
        run_branch(context, c1, &state, FORKSKINNY_C1);
    if (c0 != NULL)
        run_branch(context, c0, &state, FORKSKINNY_C0);
}

void forkskinny_decrypt(const forkskinny_context *context, forkskinny_block *input, forkskinny_block *other,
                        const forkskinny_block *output, forkskinny_branch branch)
{
    unsigned first = branch == FORKSKINNY_C0 ? C0_FIRST : FORK;
    sliced_state state;
    fixslice_pack(state.words, output->words, first + FORKSKINNY_BRANCH_ROUNDS);
    fixslice_backwards(state.words, context->keys, first, first + FORKSKINNY_BRANCH_ROUNDS);
    if (branch == FORKSKINNY_C0)
        cross(&state, C0_FIRST, FORK);
    if (other != NULL)
        run_branch(context, other, &state, branch == FORKSKINNY_C0 ? FORKSKINNY_C1 : FORKSKINNY_C0);
    fixslice_backwards(state.words, context->keys, 0, FORK);
    fixslice_unpack(input->words, state.words, 0);
}
