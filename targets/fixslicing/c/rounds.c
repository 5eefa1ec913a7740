/* Unmasked rounds. */
#include "steps.h"

UNROLLED void gate(uint32_t words[4])
{
    words[0] ^= ~(words[3] | words[2]);
}

UNROLLED void after_sbox(uint32_t words[4], const uint32_t *key, unsigned phase)
{
    add_row2_constant(words, phase);
    key_and_mix(words, key, phase);
}

UNROLLED void before_inverse_sbox(uint32_t words[4], const uint32_t *key, unsigned phase)
{
    unmix_and_key(words, key, phase);
    add_row2_constant(words, phase);
}

void fixslice_rounds(uint32_t *state, const uint32_t *keys, unsigned first, unsigned stop)
{
    uint32_t words[4] = {state[0], state[1], state[2], state[3]};
    for (unsigned round = first; round < stop; round++) {
        gate(words), regroup(words);
        gate(words), regroup(words);
        gate(words), regroup(words);
        gate(words), untangle(words);
        IN_PHASE_OF(round, after_sbox, words, keys + 2 * round)
    }
    state[0] = words[0], state[1] = words[1], state[2] = words[2], state[3] = words[3];
}

void fixslice_inverse_rounds(uint32_t *state, const uint32_t *keys, unsigned first, unsigned stop)
{
    uint32_t words[4] = {state[0], state[1], state[2], state[3]};
    for (unsigned round = stop; round-- > first;) {
        IN_PHASE_OF(round, before_inverse_sbox, words, keys + 2 * round)
        untangle(words), gate(words);
        inverse_regroup(words), gate(words);
        inverse_regroup(words), gate(words);
        inverse_regroup(words), gate(words);
    }
    state[0] = words[0], state[1] = words[1], state[2] = words[2], state[3] = words[3];
}
