/* SKINNY-128 on a stored schedule. The strategy adds one of the files in ../rounds. */
#include "tbc.h"

void tbc_init(tbc_context *context, const tbc_block tweakey[SKINNY_TWEAKEY_ARRAYS])
{
    skinny_tweakey loaded;
    for (unsigned array = 0; array < SKINNY_TWEAKEY_ARRAYS; array++)
        skinny_load_arrays(&loaded, array, 1, tweakey[array].words);
    skinny_schedule_expand(context, &loaded);
}

void tbc_xor_tk1(tbc_context *context, unsigned half, const uint32_t difference[2])
{
    skinny_schedule_xor_tk1(context, half, difference);
}

void tbc_xor_tk2(tbc_context *context, unsigned half, const uint32_t difference[2])
{
    skinny_schedule_xor_tk2(context, half, difference);
}

void tbc_encrypt(const tbc_context *context, tbc_block *block)
{
    skinny_state state = skinny_load(block->words);
    skinny_encrypt_rounds(&state, context->keys, SKINNY_ROUNDS);
    skinny_store(block->words, &state);
}

void tbc_decrypt(const tbc_context *context, tbc_block *block)
{
    skinny_state state = skinny_load(block->words);
    skinny_decrypt_rounds(&state, context->keys, SKINNY_ROUNDS);
    skinny_store(block->words, &state);
}
