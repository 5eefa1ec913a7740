/* PAEF and RPAEF. A block's tweak is the nonce, three flag bits, and its index from 1 within its phase. */
#include "forkae_params.h"

#if defined(FORKAE_PAEF) || defined(FORKAE_RPAEF)
#include "forkae_flags.h"
#include "mode.h"

#define FLAGS_SHIFT 5

static unsigned flags_of(forkae_phase phase, forkae_place place)
{
    unsigned last = place == FORKAE_INNER ? 0 : place == FORKAE_LAST_FULL ? PAEF_LAST_FULL : PAEF_LAST_SHORT;
    return ((phase == FORKAE_MESSAGE ? PAEF_MESSAGE : PAEF_AD) | last) << FLAGS_SHIFT;
}

void forkae_start(forkae_state *state, const uint8_t *key, const uint8_t *nonce, forkae_phase phase,
                  forkae_place place)
{
    state->carried = (forkskinny_block){{0}};
    state->flags = flags_of(phase, place);
    state->calls = 0;
    state->index = 1;

    forkskinny_tweak tweak;
    tweak_load(&tweak, nonce, FORKAE_NONCE_BYTES);
    tweak.bytes[FORKAE_COUNTER_OFFSET] = (uint8_t)state->flags;
    tweak.bytes[FORKAE_COUNTER_OFFSET + FORKAE_COUNTER_BYTES - 1] = 1;
    forkskinny_init(&state->context, key, &tweak);
}

static void next_tweak(forkae_state *state, forkae_phase phase, forkae_place place)
{
    unsigned flags = flags_of(phase, place);
    size_t index = state->calls + 1;
    if (flags != state->flags)
        forkskinny_xor_counter(&state->context, FORKAE_COUNTER_OFFSET, (uint8_t)(flags ^ state->flags));
    counter_xor(&state->context, index ^ state->index);
    state->flags = flags;
    state->index = index;
    state->calls = place == FORKAE_INNER ? index : 0;
}

void forkae_absorb(forkae_state *state, forkskinny_block *block, forkae_phase phase, forkae_place place)
{
    next_tweak(state, phase, place);
    forkskinny_encrypt(&state->context, NULL, block, block);
    block_xor(&state->carried, block);
}

#ifdef FORKAE_PAEF

void forkae_seal(forkae_state *state, forkskinny_block *block, forkae_place place)
{
    forkskinny_block c1;
    next_tweak(state, FORKAE_MESSAGE, place);
    forkskinny_encrypt(&state->context, block, &c1, block);
    if (place == FORKAE_INNER) {
        block_xor(&state->carried, &c1);
    } else {
        block_xor(block, &state->carried);
        state->carried = c1;
    }
}

void forkae_open(forkae_state *state, forkskinny_block *block, forkae_place place)
{
    next_tweak(state, FORKAE_MESSAGE, place);
    if (place == FORKAE_INNER) {
        forkskinny_block c1;
        forkskinny_decrypt(&state->context, block, &c1, block, FORKSKINNY_C0);
        block_xor(&state->carried, &c1);
    } else {
        block_xor(block, &state->carried);
        forkskinny_decrypt(&state->context, block, &state->carried, block, FORKSKINNY_C0);
    }
}

#else

/* RPAEF: inner blocks need only C1. Their checksum is TK3 of the last block, whose C0 is the tag. */
static forkskinny_block *prepare_message_block(forkae_state *state, forkae_place place)
{
    next_tweak(state, FORKAE_MESSAGE, place);
    if (place == FORKAE_INNER)
        return NULL;
    forkskinny_tweak checksum;
    for (unsigned i = 0; i < BLOCK_WORDS; i++) {
        checksum.words[i] = 0;
        checksum.words[BLOCK_WORDS + i] = state->carried.words[i];
    }
    forkskinny_xor_tweak(&state->context, &checksum);
    return &state->carried;
}

void forkae_seal(forkae_state *state, forkskinny_block *block, forkae_place place)
{
    forkskinny_block *tag = prepare_message_block(state, place);
    if (!tag)
        block_xor(&state->carried, block);
    forkskinny_encrypt(&state->context, tag, block, block);
}

void forkae_open(forkae_state *state, forkskinny_block *block, forkae_place place)
{
    forkskinny_block *tag = prepare_message_block(state, place);
    forkskinny_decrypt(&state->context, block, tag, block, FORKSKINNY_C1);
    if (!tag)
        block_xor(&state->carried, block);
}

#endif
#endif
