/* The masked interface of PAEF and SAEF: lengths, padding and the tag. This file reads no share. */
#include "crypto_aead_shared.h"
#include "masked_mode.h"

#define PADDING 0x80

static bool too_long(unsigned long long bytes)
{
#ifdef FORKAE_PAEF
    if (bytes > ((1ull << (8 * FORKAE_COUNTER_BYTES - 3)) - 1) * BLOCK_BYTES)
        return true;
#endif
    return bytes > SIZE_MAX / 2;
}

/* Moves on to the next block of a string, whose first is index 1. Returns the word at which it starts. */
static size_t advance(block_place *place, size_t string_bytes)
{
    size_t done = place->index++, left = string_bytes - done * BLOCK_BYTES;
    place->is_last = left <= BLOCK_BYTES;
    place->bytes = place->is_last ? left : BLOCK_BYTES;
    return done * BLOCK_WORDS;
}

static void xor_padded(masked_word *block, const masked_word *data, size_t bytes)
{
    masked_xor(block, data, bytes);
    if (bytes < BLOCK_BYTES)
        masked_xor_public_byte(block, bytes, PADDING);
}

static void load_padded(masked_word *block, const masked_word *data, size_t bytes)
{
    masked_clear(block, BLOCK_WORDS);
    xor_padded(block, data, bytes);
}

static void start(masked_operation *operation, const masked_word *key, const masked_word *nonce,
                  const masked_word *ad, size_t ad_bytes, bool has_message)
{
    masked_forkskinny_init(&operation->cipher, key);
    masked_clear(operation->chain, BLOCK_WORDS);
    operation->nonce = nonce;
    operation->calls = 0;
    operation->has_message = has_message;

    /* With neither AD nor message there is one empty block of AD. */
    block_place place = {.is_last = ad_bytes == 0 && has_message};
    while (!place.is_last) {
        masked_block block;
        size_t offset = advance(&place, ad_bytes);
        load_padded(block, ad + offset, place.bytes);
        masked_mode_absorb(operation, block, &place);
    }
}

int crypto_aead_encrypt_shared(masked_word *cs, unsigned long long *clen, const masked_word *ms,
                               unsigned long long mlen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks)
{
    if (too_long(mlen) || too_long(adlen))
        return -2;
    masked_operation operation;
    start(&operation, ks, npubs, ads, (size_t)adlen, mlen > 0);

    /* The tag is as long as the last block, or a whole block if there is none. */
    block_place place = {.bytes = BLOCK_BYTES, .is_last = mlen == 0};
    while (!place.is_last) {
        size_t offset = advance(&place, (size_t)mlen);
        load_padded(cs + offset, ms + offset, place.bytes);
        masked_mode_encrypt(&operation, cs + offset, &place);
    }
    masked_copy(cs + place.index * BLOCK_WORDS, operation.chain, place.bytes);
    *clen = mlen + BLOCK_BYTES;
    return 0;
}

int crypto_aead_decrypt_shared(masked_word *ms, unsigned long long *mlen, const masked_word *cs,
                               unsigned long long clen, const masked_word *ads, unsigned long long adlen,
                               const masked_word *npubs, const masked_word *ks)
{
    if (clen < BLOCK_BYTES)
        return -1;
    if (too_long(clen - BLOCK_BYTES) || too_long(adlen))
        return -2;
    size_t message_bytes = (size_t)clen - BLOCK_BYTES;
    masked_operation operation;
    start(&operation, ks, npubs, ads, (size_t)adlen, message_bytes > 0);

    masked_block block;
    masked_clear(block, BLOCK_WORDS);
    block_place place = {.bytes = BLOCK_BYTES, .is_last = message_bytes == 0};
    while (!place.is_last) {
        size_t offset = advance(&place, message_bytes);
        masked_copy(block, cs + offset, BLOCK_BYTES);
        masked_mode_decrypt(&operation, block, &place);
        masked_copy(ms + offset, block, place.bytes);
        if (place.is_last)
            xor_padded(block, ms + offset, place.bytes);
    }

    /* Only an error in the padding is left in the block. The tag's error fits exactly in front of it. */
    masked_xor(block, operation.chain, place.bytes);
    masked_xor(block, cs + place.index * BLOCK_WORDS, place.bytes);
    *mlen = message_bytes;
    return masked_release(ms, message_bytes, block, BLOCK_WORDS);
}
