/* One block at a time of an authenticated mode. paef.c or saef.c supplies the functions. */
#ifndef FORKAE_MODE_H
#define FORKAE_MODE_H

#include "block.h"

typedef enum { FORKAE_AD, FORKAE_AD_WITHOUT_MESSAGE, FORKAE_MESSAGE } forkae_phase;
typedef enum { FORKAE_INNER, FORKAE_LAST_FULL, FORKAE_LAST_SHORT } forkae_place;

typedef struct {
    forkskinny_block carried; /* PAEF's running sum or SAEF's chain; the tag of an empty message */
    unsigned flags;           /* as now in the tweak */
    size_t calls;             /* PAEF: in this phase. SAEF: in all, up to 2 */
#ifdef FORKAE_SAEF
    forkskinny_tweak first_tweak;
#else
    size_t index; /* as now in the tweak */
#endif
    forkskinny_context context;
} forkae_state;

/* Returns the place of the next block, given the bytes that its phase has left. */
static inline forkae_place forkae_place_of(size_t remaining)
{
    return remaining > BLOCK_BYTES ? FORKAE_INNER : remaining == BLOCK_BYTES ? FORKAE_LAST_FULL : FORKAE_LAST_SHORT;
}

/* Phase and place are those expected of the first block. A wrong guess only costs time. */
void forkae_start(forkae_state *state, const uint8_t *key, const uint8_t *nonce, forkae_phase phase,
                  forkae_place place);

/* Takes in a padded block of AD, which it overwrites. */
void forkae_absorb(forkae_state *state, forkskinny_block *block, forkae_phase phase, forkae_place place);

/* These turn a padded block of message into ciphertext, or back. After the last, carried is the uncut tag. */
void forkae_seal(forkae_state *state, forkskinny_block *block, forkae_place place);
void forkae_open(forkae_state *state, forkskinny_block *block, forkae_place place);

/* Writes the last block, which has length bytes of message, and its tag of as many bytes. */
static inline void forkae_seal_last(forkae_state *state, uint8_t *output, const uint8_t *message, size_t length)
{
    if (length) {
        forkskinny_block block;
        block_load(&block, message, length);
        forkae_seal(state, &block, forkae_place_of(length));
        block_store(output, &block, BLOCK_BYTES);
        output += BLOCK_BYTES;
    }
    block_store(output, &state->carried, length ? length : BLOCK_BYTES);
}

/* Undoes the above. Returns 0 if tag and padding are both right, else a value from 1 to 255. Without the
 * padding, a short block's short tag could be guessed. */
static inline uint32_t forkae_open_last(forkae_state *state, uint8_t *message, const uint8_t *input, size_t length)
{
    if (!length)
        return ct_difference(state->carried.bytes, input, BLOCK_BYTES);
    forkskinny_block block;
    block_load(&block, input, BLOCK_BYTES);
    forkae_open(state, &block, forkae_place_of(length));
    block_store(message, &block, length);
    return ct_difference(state->carried.bytes, input + BLOCK_BYTES, length) |
           block_padding_difference(&block, length);
}

#endif
