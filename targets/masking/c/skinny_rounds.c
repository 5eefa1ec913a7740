/* The rounds of fixslice.h on shares, in C. */
#include "gadgets.h"
#include "steps.h"

typedef uint32_t shared_state[MASKING_SHARES][4];

/* words[0] ^= ~(words[3] | words[2]) */
UNROLLED void gate(shared_state words)
{
    masked_word x, a, b;
    EACH_SHARE (share)
        x.shares[share] = words[share][0], a.shares[share] = words[share][3], b.shares[share] = words[share][2];
    x.shares[0] = ~x.shares[0];
    gadget_xor_or(&x, &a, &b);
    EACH_SHARE (share)
        words[share][0] = x.shares[share];
}

UNROLLED void after_gates(shared_state words, const uint32_t *key, unsigned phase)
{
    for (unsigned share = 0; share < MASKING_SHARES; share++) {
        untangle(words[share]);
        if (share == 0)
            add_row2_constant(words[0], phase);
        key_and_mix(words[share], key + share, phase);
    }
}

UNROLLED void before_inverse_gates(shared_state words, const uint32_t *key, unsigned phase)
{
    for (unsigned share = 0; share < MASKING_SHARES; share++) {
        unmix_and_key(words[share], key + share, phase);
        if (share == 0)
            add_row2_constant(words[0], phase);
        untangle(words[share]);
    }
}

UNROLLED void load_state(shared_state words, const uint32_t *state)
{
    for (unsigned i = 0; i < 4; i++)
        EACH_SHARE (share)
            words[share][i] = state[i * MASKING_SHARES + share];
}

UNROLLED void store_state(uint32_t *state, shared_state words)
{
    for (unsigned i = 0; i < 4; i++)
        EACH_SHARE (share)
            state[i * MASKING_SHARES + share] = words[share][i];
}

void fixslice_rounds(uint32_t *state, const uint32_t *keys, unsigned first, unsigned stop)
{
    shared_state words;
    load_state(words, state);
    for (unsigned round = first; round < stop; round++) {
        for (unsigned step = 0; step < 3; step++) {
            gate(words);
            EACH_SHARE (share)
                regroup(words[share]);
        }
        gate(words);
        IN_PHASE_OF(round, after_gates, words, keys + 2 * MASKING_SHARES * round)
    }
    store_state(state, words);
}

void fixslice_inverse_rounds(uint32_t *state, const uint32_t *keys, unsigned first, unsigned stop)
{
    shared_state words;
    load_state(words, state);
    for (unsigned round = stop; round-- > first;) {
        IN_PHASE_OF(round, before_inverse_gates, words, keys + 2 * MASKING_SHARES * round)
        gate(words);
        for (unsigned step = 0; step < 3; step++) {
            EACH_SHARE (share)
                inverse_regroup(words[share]);
            gate(words);
        }
    }
    store_state(state, words);
}
