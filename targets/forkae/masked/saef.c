/* SAEF on shares. */
#include "forkae_flags.h"
#include "masked_mode.h"

/* Sets the tweak and chains the block. The first call adds the nonce, and the second takes it out again. */
static void prepare(masked_operation *operation, masked_word *block, const block_place *place, unsigned inner_flags,
                    unsigned last_flags)
{
    unsigned flags = place->is_last ? last_flags | (place->bytes < BLOCK_BYTES ? SAEF_SHORT : 0) : inner_flags;
    size_t call = operation->calls++;
    masked_forkskinny_retweak(&operation->cipher, flags | (call == 0 ? SAEF_FIRST : 0),
                              call < 2 ? operation->nonce : NULL);
    masked_xor(block, operation->chain, BLOCK_BYTES);
}

static void finish(masked_operation *operation, masked_word *block, const masked_word *c1)
{
    masked_xor(block, operation->chain, BLOCK_BYTES);
    masked_copy(operation->chain, c1, BLOCK_BYTES);
}

void masked_mode_absorb(masked_operation *operation, masked_word *block, const block_place *place)
{
    prepare(operation, block, place, SAEF_AD, operation->has_message ? SAEF_LAST_AD : SAEF_LAST_AD_NO_MESSAGE);
    masked_forkskinny_encrypt(&operation->cipher, NULL, operation->chain, block);
}

void masked_mode_encrypt(masked_operation *operation, masked_word *block, const block_place *place)
{
    masked_block c1;
    prepare(operation, block, place, SAEF_MESSAGE, SAEF_LAST_MESSAGE);
    masked_forkskinny_encrypt(&operation->cipher, block, c1, block);
    finish(operation, block, c1);
}

void masked_mode_decrypt(masked_operation *operation, masked_word *block, const block_place *place)
{
    masked_block c1;
    prepare(operation, block, place, SAEF_MESSAGE, SAEF_LAST_MESSAGE);
    masked_forkskinny_decrypt(&operation->cipher, block, c1);
    finish(operation, block, c1);
}
