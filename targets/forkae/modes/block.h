/* Moving blocks between the caller's unaligned bytes and words. Time depends only on lengths. */
#ifndef FORKAE_BLOCK_H
#define FORKAE_BLOCK_H

#include <stddef.h>

#include "constant_time.h"
#include "forkskinny.h"
#include "little_endian.h"

#define BLOCK_BYTES FORKSKINNY_BLOCK_BYTES
#define BLOCK_WORDS (FORKSKINNY_BLOCK_BYTES / 4)
#define PADDING_START 0x80

/* Loads up to a block, and pads a short one. */
static inline void block_load(forkskinny_block *block, const uint8_t *bytes, size_t length)
{
    if (length == BLOCK_BYTES) {
        for (unsigned i = 0; i < BLOCK_WORDS; i++)
            block->words[i] = load_le32(bytes + 4 * i);
        return;
    }
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        block->bytes[i] = i < length ? bytes[i] : i == length ? PADDING_START : 0;
}

static inline void block_store(uint8_t *bytes, const forkskinny_block *block, size_t length)
{
    if (length == BLOCK_BYTES) {
        for (unsigned i = 0; i < BLOCK_WORDS; i++)
            store_le32(bytes + 4 * i, block->words[i]);
        return;
    }
    for (size_t i = 0; i < length; i++)
        bytes[i] = block->bytes[i];
}

static inline void block_xor(forkskinny_block *block, const forkskinny_block *other)
{
    for (unsigned i = 0; i < BLOCK_WORDS; i++)
        block->words[i] ^= other->words[i];
}

/* Returns 0 if padding follows the first length bytes, else a value from 1 to 255. */
static inline uint32_t block_padding_difference(const forkskinny_block *block, size_t length)
{
    uint32_t difference = 0;
    for (size_t i = length; i < BLOCK_BYTES; i++)
        difference = ct_barrier(difference | (block->bytes[i] ^ (i == length ? PADDING_START : 0)));
    return difference;
}

/* Starts a tweak with the given bytes; the rest is zero. */
static inline void tweak_load(forkskinny_tweak *tweak, const uint8_t *bytes, size_t length)
{
    for (unsigned i = 0; i < FORKSKINNY_TWEAK_WORDS; i++)
        tweak->words[i] = i < length / 4 ? load_le32(bytes + 4 * i) : 0;
    for (size_t i = length / 4 * 4; i < length; i++)
        tweak->bytes[i] = bytes[i];
}

/* XORs a public number into the end of the counter field. */
static inline void counter_xor(forkskinny_context *context, size_t difference)
{
    for (unsigned position = FORKAE_COUNTER_OFFSET + FORKAE_COUNTER_BYTES; difference; difference >>= 8)
        forkskinny_xor_counter(context, --position, (uint8_t)difference);
}

#endif
