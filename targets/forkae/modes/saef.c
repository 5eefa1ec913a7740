/* SAEF. Blocks are chained through C1. The first tweak holds the nonce; later ones only their flags. */
#include "forkae_params.h"

#ifdef FORKAE_SAEF
#include "forkae_flags.h"
#include "mode.h"

static unsigned flags_of(forkae_phase phase, forkae_place place)
{
    if (place == FORKAE_INNER)
        return phase == FORKAE_MESSAGE ? SAEF_MESSAGE : SAEF_AD;
    unsigned last = phase == FORKAE_MESSAGE ? SAEF_LAST_MESSAGE
                    : phase == FORKAE_AD    ? SAEF_LAST_AD
                                            : SAEF_LAST_AD_NO_MESSAGE;
    return last | (place == FORKAE_LAST_SHORT ? SAEF_SHORT : 0);
}

void forkae_start(forkae_state *state, const uint8_t *key, const uint8_t *nonce, forkae_phase phase,
                  forkae_place place)
{
    tweak_load(&state->first_tweak, nonce, FORKAE_NONCE_BYTES);
    state->flags = flags_of(phase, place) | SAEF_FIRST;
    state->first_tweak.bytes[FORKAE_COUNTER_OFFSET] = (uint8_t)state->flags;
    forkskinny_init(&state->context, key, &state->first_tweak);
    state->carried = (forkskinny_block){{0}};
    state->calls = 0;
}

static void next_tweak(forkae_state *state, forkae_phase phase, forkae_place place)
{
    unsigned flags = flags_of(phase, place) | (state->calls ? 0 : SAEF_FIRST);
    if (state->calls == 1) {
        /* The nonce cancels itself. */
        state->first_tweak.bytes[FORKAE_COUNTER_OFFSET] = (uint8_t)(flags ^ state->flags);
        forkskinny_xor_tweak(&state->context, &state->first_tweak);
    } else {
        counter_xor(&state->context, flags ^ state->flags);
    }
    state->flags = flags;
    state->calls = state->calls ? 2 : 1;
}

void forkae_absorb(forkae_state *state, forkskinny_block *block, forkae_phase phase, forkae_place place)
{
    next_tweak(state, phase, place);
    block_xor(block, &state->carried);
    forkskinny_encrypt(&state->context, NULL, &state->carried, block);
}

/* Both directions mask the block with the chain before and after the call. */
static forkskinny_block mask_message_block(forkae_state *state, forkskinny_block *block, forkae_place place)
{
    next_tweak(state, FORKAE_MESSAGE, place);
    block_xor(block, &state->carried);
    return state->carried;
}

void forkae_seal(forkae_state *state, forkskinny_block *block, forkae_place place)
{
    forkskinny_block mask = mask_message_block(state, block, place);
    forkskinny_encrypt(&state->context, block, &state->carried, block);
    block_xor(block, &mask);
}

void forkae_open(forkae_state *state, forkskinny_block *block, forkae_place place)
{
    forkskinny_block mask = mask_message_block(state, block, place);
    forkskinny_decrypt(&state->context, block, &state->carried, block, FORKSKINNY_C0);
    block_xor(block, &mask);
}
#endif
