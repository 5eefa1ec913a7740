/* ForkSkinny on shares, for one message. Key, nonce and blocks are secret; the counter field is public.
 *
 * Every call gives its input a fresh mask, and the second branch another, so that all results have
 * independent masks. */
#ifndef MASKED_FORKSKINNY_H
#define MASKED_FORKSKINNY_H

#include "forkae_params.h"
#include "masking.h"

#define BLOCK_BYTES FORKSKINNY_BLOCK_BYTES
#define BLOCK_WORDS (BLOCK_BYTES / 4)

typedef masked_word masked_block[BLOCK_WORDS];

typedef struct {
    masked_word keys[2 * FORKSKINNY_ROUNDS]; /* laid out as fixslice.h says */
    uint64_t counter;                        /* the counter field that they hold */
} masked_forkskinny;

/* Starts with a tweak of zeros. */
void masked_forkskinny_init(masked_forkskinny *cipher, const masked_word *key);

/* Sets the counter field, and XORs in the nonce unless it is NULL. */
void masked_forkskinny_retweak(masked_forkskinny *cipher, uint64_t counter, const masked_word *nonce);

/* Computes C1, and C0 unless c0 is NULL. Either may be the same block as input. */
void masked_forkskinny_encrypt(const masked_forkskinny *cipher, masked_word *c0, masked_word *c1,
                               const masked_word *input);

/* Inverts C0 in place, and reconstructs C1. */
void masked_forkskinny_decrypt(const masked_forkskinny *cipher, masked_word *block, masked_word *c1);

#endif
