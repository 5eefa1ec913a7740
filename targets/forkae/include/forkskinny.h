/* What the modes need from a back end. A strategy implements these five functions, and puts a
 * forkskinny_context.h on the include path that defines the type forkskinny_context.
 *
 * A context lasts for one message. The schedule is linear, so the modes give key and tweak once and
 * afterwards only differences; a back end that stores round tweakeys updates just what they touch.
 *
 * Keys, tweaks and blocks are secret: no branch may depend on them. The caller owns all memory.
 * Back ends call LEAKBENCH_ROUNDS_AHEAD(n) before they run n rounds. Boards are little-endian. */
#ifndef FORKSKINNY_H
#define FORKSKINNY_H

#include <stdint.h>

#include "forkae_params.h"

/* Bytes in the specification's order, aligned for word access. */
typedef union {
    uint32_t words[FORKSKINNY_BLOCK_BYTES / 4];
    uint8_t bytes[FORKSKINNY_BLOCK_BYTES];
} forkskinny_block;

/* Padded with zeros to whole tweakey arrays. */
#define FORKSKINNY_TWEAK_WORDS ((FORKSKINNY_TWEAKEY_ARRAYS * FORKSKINNY_BLOCK_BYTES - FORKSKINNY_KEY_BYTES) / 4)
typedef union {
    uint32_t words[FORKSKINNY_TWEAK_WORDS];
    uint8_t bytes[4 * FORKSKINNY_TWEAK_WORDS];
} forkskinny_tweak;

/* As in the NIST submission, C0 is the branch with the branch constant. */
typedef enum { FORKSKINNY_C0, FORKSKINNY_C1 } forkskinny_branch;

#include "forkskinny_context.h"

/* The key has FORKSKINNY_KEY_BYTES and may be unaligned. Neither pointer is kept. */
void forkskinny_init(forkskinny_context *context, const uint8_t *key, const forkskinny_tweak *tweak);

/* XORs a secret difference into the whole tweak. SAEF and RPAEF do so once per message. */
void forkskinny_xor_tweak(forkskinny_context *context, const forkskinny_tweak *difference);

/* XORs a difference into one byte of the tweak, about once per block. Both position and difference
 * are public, and position lies in the counter field (see forkae_params.h). */
void forkskinny_xor_counter(forkskinny_context *context, unsigned position, uint8_t difference);

/* Computes the outputs that are not NULL. Either may be the same block as input. */
void forkskinny_encrypt(const forkskinny_context *context, forkskinny_block *c0, forkskinny_block *c1,
                        const forkskinny_block *input);

/* Inverts output, which came from branch, to input. Reconstructs the other branch's output unless
 * other is NULL. Either result may be the same block as output. */
void forkskinny_decrypt(const forkskinny_context *context, forkskinny_block *input, forkskinny_block *other,
                        const forkskinny_block *output, forkskinny_branch branch);

#endif
