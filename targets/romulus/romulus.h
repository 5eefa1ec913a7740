/* The steps of Romulus-N. TK1 holds the block counter and a domain byte, TK2 the nonce or a block of AD,
 * and TK3 the key. Time depends only on the lengths. */
#ifndef ROMULUS_H
#define ROMULUS_H

#include <stdbool.h>

#include "tbc.h"

#define ROMULUS_COUNTER_BITS 56
#define ROMULUS_COUNTER_FEEDBACK 0x95u
#define ROMULUS_EACH_BYTE(value) (0x01010101u * (value))

typedef struct {
    tbc_block state;
    uint64_t counter;
    uint64_t tk1; /* its first half, as now in the context; the second is zero */
    tbc_context context;
} romulus;

static inline uint64_t romulus_next(uint64_t counter)
{
    uint64_t carry = counter >> (ROMULUS_COUNTER_BITS - 1);
    return counter << 1 ^ (carry ? 1ull << ROMULUS_COUNTER_BITS | ROMULUS_COUNTER_FEEDBACK : 0);
}

/* An empty AD or message counts as one block. */
static inline size_t romulus_blocks(size_t length)
{
    return length ? (length - 1) / TBC_BLOCK_BYTES + 1 : 1;
}

/* Loads a block; a short one is filled with zeros and ends in its length. */
void romulus_load_padded(tbc_block *block, const uint8_t *bytes, size_t length);

void romulus_start(romulus *r, const uint8_t *key, const tbc_block *tk2);

/* Takes in all AD. loaded is the TK2 given to romulus_start; if is_first, it is that of the first call.
 * Leaves the nonce in TK2. */
void romulus_absorb(romulus *r, const uint8_t *ad, size_t length, const uint8_t *nonce, tbc_block loaded,
                    bool is_first);

/* Puts the counter and the domain of the block at offset in a message of this length into TK1. */
void romulus_select_block(romulus *r, size_t length, size_t offset);

/* Encrypts or decrypts the first blocks of a message. */
void romulus_forwards(romulus *r, uint8_t *output, const uint8_t *input, size_t length, size_t blocks,
                      bool decrypt);

/* The keystream of a state, and the tag of the last. */
tbc_block romulus_output(const tbc_block *state);

/* Decrypts from both ends, the first split blocks forwards. The tag follows the length bytes of ciphertext.
 * Returns 0 if it is right, else a value from 1 to 255. Only in pincer builds. */
uint32_t romulus_pincer_decrypt(uint8_t *message, const uint8_t *ciphertext, size_t length, const uint8_t *ad,
                                size_t ad_length, const uint8_t *nonce, const uint8_t *key, size_t split);

#endif
