/* SKINNY-128 in the least memory. Constant time. */
#include "skinny_cursor.h"
#include "tbc.h"

void tbc_init(tbc_context *context, const tbc_block tweakey[SKINNY_TWEAKEY_ARRAYS])
{
    for (unsigned array = 0; array < SKINNY_TWEAKEY_ARRAYS; array++)
        skinny_load_arrays(context, array, 1, tweakey[array].words);
}

static void xor_rows(uint32_t rows[2], const uint32_t difference[2])
{
    rows[0] ^= difference[0];
    rows[1] ^= difference[1];
}

void tbc_xor_tk1(tbc_context *context, unsigned half, const uint32_t difference[2])
{
    xor_rows(context->halves[half].arrays[0], difference);
}

void tbc_xor_tk2(tbc_context *context, unsigned half, const uint32_t difference[2])
{
    xor_rows(context->halves[half].arrays[1], difference);
}

void tbc_encrypt(const tbc_context *context, tbc_block *block)
{
    skinny_cursor at = {*context, 0};
    skinny_state state = skinny_load(block->words);
    skinny_run_forwards(&state, &at, SKINNY_ROUNDS);
    skinny_store(block->words, &state);
}

void tbc_decrypt(const tbc_context *context, tbc_block *block)
{
    skinny_cursor at = {*context, 0};
    skinny_state state = skinny_load(block->words);
    skinny_skip_to(&at, SKINNY_ROUNDS);
    skinny_run_backwards(&state, &at, SKINNY_ROUNDS);
    skinny_store(block->words, &state);
}
