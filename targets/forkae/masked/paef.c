/* PAEF on shares. */
#include "forkae_flags.h"
#include "masked_mode.h"

static void set_tweak(masked_operation *operation, unsigned flags, const block_place *place)
{
    if (place->is_last)
        flags |= place->bytes < BLOCK_BYTES ? PAEF_LAST_SHORT : PAEF_LAST_FULL;
    uint64_t counter = (uint64_t)flags << (8 * FORKAE_COUNTER_BYTES - 3) | place->index;
    masked_forkskinny_retweak(&operation->cipher, counter, operation->calls++ == 0 ? operation->nonce : NULL);
}

/* The last block takes the sum of all earlier C1, which leaves room for its own C1, the tag. */
static void move_sum_if_last(masked_operation *operation, masked_word *block, const block_place *place)
{
    if (place->is_last) {
        masked_xor(block, operation->chain, BLOCK_BYTES);
        masked_clear(operation->chain, BLOCK_WORDS);
    }
}

void masked_mode_absorb(masked_operation *operation, masked_word *block, const block_place *place)
{
    set_tweak(operation, PAEF_AD, place);
    masked_forkskinny_encrypt(&operation->cipher, NULL, block, block);
    masked_xor(operation->chain, block, BLOCK_BYTES);
}

void masked_mode_encrypt(masked_operation *operation, masked_word *block, const block_place *place)
{
    masked_block c1;
    set_tweak(operation, PAEF_MESSAGE, place);
    masked_forkskinny_encrypt(&operation->cipher, block, c1, block);
    move_sum_if_last(operation, block, place);
    masked_xor(operation->chain, c1, BLOCK_BYTES);
}

void masked_mode_decrypt(masked_operation *operation, masked_word *block, const block_place *place)
{
    masked_block c1;
    set_tweak(operation, PAEF_MESSAGE, place);
    move_sum_if_last(operation, block, place);
    masked_forkskinny_decrypt(&operation->cipher, block, c1);
    masked_xor(operation->chain, c1, BLOCK_BYTES);
}
