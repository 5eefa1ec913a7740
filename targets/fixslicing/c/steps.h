/* The linear steps of a round, on the four words of a state or of one of its shares.
 *
 * The S-box is four times the gate words[0] ^= ~(words[3] | words[2]), with regroup() between the gates
 * and untangle() after the last. */
#ifndef FIXSLICE_STEPS_H
#define FIXSLICE_STEPS_H

#include "layout.h"

UNROLLED void reorder(uint32_t words[4], unsigned a, unsigned b, unsigned c, unsigned d)
{
    uint32_t w0 = words[a], w1 = words[b], w2 = words[c], w3 = words[d];
    words[0] = w0, words[1] = w1, words[2] = w2, words[3] = w3;
}

UNROLLED void regroup(uint32_t words[4])
{
#if FIXSLICE_CELL_BITS == 8
    swap_bits(&words[0], &words[1], 4, 0x0f);
    swap_bits(&words[1], &words[2], 4, 0x0f);
    reorder(words, 2, 3, 0, 1);
#else
    reorder(words, 3, 0, 1, 2);
#endif
}

UNROLLED void inverse_regroup(uint32_t words[4])
{
#if FIXSLICE_CELL_BITS == 8
    reorder(words, 2, 3, 0, 1);
    swap_bits(&words[1], &words[2], 4, 0x0f);
    swap_bits(&words[0], &words[1], 4, 0x0f);
#else
    reorder(words, 1, 2, 3, 0);
#endif
}

/* Exchanges bits 1 and 2 of 8-bit cells. */
UNROLLED void untangle(uint32_t words[4])
{
    if (FIXSLICE_CELL_BITS == 8)
        swap_bits(&words[1], &words[2], 0, 0x0f);
}

/* Moves the two rows that start at bit from of each nibble to the slots of rows 0 and 1. */
UNROLLED uint32_t key_bits(uint32_t planes, unsigned from, unsigned phase)
{
    unsigned slot = slot_of(0, phase);
    if (slot == 3) /* row 1 has wrapped round to slot 0 */
        return (rotate_left(planes, 3 - from) & 0x88 * EACH_BYTE) | (planes >> (from + 1) & 0x11 * EACH_BYTE);
    return rotate_left(planes, slot - from) & (0x33 << slot) * EACH_BYTE;
}

UNROLLED void add_key(uint32_t words[4], const uint32_t *key, unsigned phase)
{
    uint32_t even = key[0], odd = key[FIXSLICE_STRIDE];
    words[0] ^= key_bits(even, 0, phase);
    words[1] ^= key_bits(odd, 0, phase);
    words[2] ^= key_bits(even, 2, phase);
    words[3] ^= key_bits(odd, 2, phase);
}

/* The one constant outside the round keys' rows: 2 on the first cell of row 2. */
UNROLLED void add_row2_constant(uint32_t words[4], unsigned phase)
{
    words[1] ^= 1u << (8 * turn_of(2, phase) + slot_of(2, phase));
}

/* XORs one row into another, as they would face each other after ShiftRows. */
UNROLLED uint32_t xor_row(uint32_t word, unsigned to, unsigned from, unsigned phase)
{
    unsigned left = 8 * (phase + 1) * (from - to) + slot_of(to, phase) - slot_of(from, phase);
    return word ^ rotate_left(word & (0x11u << slot_of(from, phase)) * EACH_BYTE, left);
}

/* Four rounds turn every row by two columns; the last phase turns them back. */
UNROLLED uint32_t mix_word(uint32_t word, unsigned phase)
{
    word = xor_row(xor_row(xor_row(word, 1, 2, phase), 2, 0, phase), 3, 2, phase);
    return phase == 3 ? rotate_left(word, 16) : word;
}

UNROLLED uint32_t unmix_word(uint32_t word, unsigned phase)
{
    word = phase == 3 ? rotate_left(word, 16) : word;
    return xor_row(xor_row(xor_row(word, 3, 2, phase), 2, 0, phase), 1, 2, phase);
}

UNROLLED void key_and_mix(uint32_t words[4], const uint32_t *key, unsigned phase)
{
    add_key(words, key, phase);
    words[0] = mix_word(words[0], phase);
    words[1] = mix_word(words[1], phase);
    words[2] = mix_word(words[2], phase);
    words[3] = mix_word(words[3], phase);
}

UNROLLED void unmix_and_key(uint32_t words[4], const uint32_t *key, unsigned phase)
{
    words[0] = unmix_word(words[0], phase);
    words[1] = unmix_word(words[1], phase);
    words[2] = unmix_word(words[2], phase);
    words[3] = unmix_word(words[3], phase);
    add_key(words, key, phase);
}

/* Calls step(words, key, phase) with the phase as a constant. */
#define IN_PHASE_OF(round, step, words, key)                                                                 \
    switch ((round) % 4) {                                                                                   \
    case 0: step(words, key, 0); break;                                                                      \
    case 1: step(words, key, 1); break;                                                                      \
    case 2: step(words, key, 2); break;                                                                      \
    default: step(words, key, 3); break;                                                                     \
    }

#endif
