/* SKINNY-128 on fixsliced rounds. Constant time. */
#include "fixslice.h"
#include "fixslice_constants.h"
#include "tbc.h"

void tbc_init(tbc_context *context, const tbc_block tweakey[SKINNY_TWEAKEY_ARRAYS])
{
    for (unsigned i = 0; i < 2 * SKINNY_ROUNDS; i++) {
        context->keys[i] = fixslice_constants[i];
        __asm__(""); /* keeps the loop from becoming a call of memcpy */
    }
    for (unsigned half = 0; half < 2 * SKINNY_TWEAKEY_ARRAYS; half++)
        fixslice_add_half(context->keys, tweakey[half / 2].words + 2 * (half % 2), half, SKINNY_TWEAKEY_ARRAYS,
                          SKINNY_ROUNDS);
}

void tbc_xor_tk1(tbc_context *context, unsigned half, const uint32_t difference[2])
{
    fixslice_add_tk1(context->keys, difference, half, SKINNY_ROUNDS);
}

void tbc_xor_tk2(tbc_context *context, unsigned half, const uint32_t difference[2])
{
    fixslice_add_tk2(context->keys, difference, half, SKINNY_ROUNDS);
}

void tbc_encrypt(const tbc_context *context, tbc_block *block)
{
    uint32_t state[4];
    fixslice_pack(state, block->words, 0);
    fixslice_forwards(state, context->keys, 0, SKINNY_ROUNDS);
    fixslice_unpack(block->words, state, SKINNY_ROUNDS);
}

void tbc_decrypt(const tbc_context *context, tbc_block *block)
{
    uint32_t state[4];
    fixslice_pack(state, block->words, SKINNY_ROUNDS);
    fixslice_backwards(state, context->keys, 0, SKINNY_ROUNDS);
    fixslice_unpack(block->words, state, 0);
}
