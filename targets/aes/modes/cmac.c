/* AES-CMAC. As an AEAD it takes no AD, and its ciphertext is the message followed by the tag. */
#include "api.h"
#include "block.h"
#include "crypto_aead.h"
#include "verify.h"

/* Multiplies by x, in the big-endian order of SP 800-38B. */
ALWAYS_INLINE block doubled(block value)
{
    uint32_t carry = ct_barrier(-(value[0] >> 7 & 1)) & 0x87;
    UNROLLED for (unsigned i = 0; i < 4; i++) {
        uint32_t word = __builtin_bswap32(value[3 - i]);
        value[3 - i] = __builtin_bswap32(word << 1 ^ carry);
        carry = word >> 31;
    }
    return value;
}

static size_t last_block_start(size_t length)
{
    return length ? (length - 1) / BLOCK_BYTES * BLOCK_BYTES : 0;
}

/* Returns the last block, padded and with its subkey added. */
ALWAYS_INLINE block last_block(const block_keys *keys, const uint8_t *message, size_t length)
{
    size_t start = last_block_start(length), used = length - start;
    block last = load_part(message + start, used), subkey = doubled(forwards(keys, (block){0}));
    if (used == BLOCK_BYTES)
        return last ^ subkey;
    uint8_t padding[BLOCK_BYTES] = {0};
    padding[used] = 0x80;
    return last ^ load_block(padding) ^ doubled(subkey);
}

ALWAYS_INLINE block absorb(const block_keys *keys, block state, const uint8_t *from, const uint8_t *to)
{
    for (; from < to; from += BLOCK_BYTES)
        state = forwards(keys, state ^ load_block(from));
    return state;
}

ALWAYS_INLINE block full_tag(const block_keys *keys, const uint8_t *message, size_t length)
{
    block last = last_block(keys, message, length);
    return forwards(keys, absorb(keys, (block){0}, message, message + last_block_start(length)) ^ last);
}

int cmac_verify(const block_keys *keys, const uint8_t *message, size_t length, const uint8_t *tag,
                size_t backward_blocks)
{
    block received = load_part(tag, CRYPTO_ABYTES);
    if (CRYPTO_ABYTES < BLOCK_BYTES || backward_blocks == 0)
        return compare_words(full_tag(keys, message, length), received, CRYPTO_ABYTES / 4);

    const uint8_t *low = message, *high = message + last_block_start(length);
    const uint8_t *middle = high - BLOCK_BYTES * (backward_blocks - 1);
    block front = {0}, back = backwards(keys, received) ^ last_block(keys, message, length);
    while (high > middle) {
        if (low < middle) {
            front = forwards(keys, front ^ load_block(low));
            low += BLOCK_BYTES;
        }
        high -= BLOCK_BYTES;
        back = backwards(keys, back) ^ load_block(high);
    }
    return compare_words(absorb(keys, front, low, middle), back, 4);
}

int crypto_aead_encrypt(unsigned char *c, unsigned long long *clen, const unsigned char *m,
                        unsigned long long mlen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *nsec, const unsigned char *npub, const unsigned char *k)
{
    (void)ad, (void)nsec, (void)npub;
    if (adlen)
        return -2;
    block_keys keys;
    block_expand_key(&keys, k, BLOCK_ENCRYPT);
    store_part(c + mlen, full_tag(&keys, m, (size_t)mlen), CRYPTO_ABYTES);
    *clen = mlen + CRYPTO_ABYTES;
    return release(c, m, (size_t)mlen, 0);
}

int crypto_aead_decrypt(unsigned char *m, unsigned long long *mlen, unsigned char *nsec, const unsigned char *c,
                        unsigned long long clen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *npub, const unsigned char *k)
{
    (void)ad, (void)nsec, (void)npub;
    if (adlen || clen < CRYPTO_ABYTES)
        return adlen ? -2 : -1;
    size_t length = (size_t)clen - CRYPTO_ABYTES, backward_blocks = pincer_backward_blocks(length);
    block_keys keys;
    block_expand_key(&keys, k, BLOCK_ENCRYPT | (backward_blocks ? BLOCK_DECRYPT : 0));
    *mlen = length;
    return release(m, c, length, cmac_verify(&keys, c, length, c + length, backward_blocks));
}
