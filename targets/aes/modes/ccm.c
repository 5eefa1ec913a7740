/* AES-CCM with a nonce of 12 bytes, which leaves 3 for lengths and counters.
 *
 * A counter block does not wait for the CBC-MAC, so with AES-NI two blocks are in flight, or four in a pincer. */
#include "api.h"
#include "block.h"
#include "crypto_aead.h"
#include "verify.h"

#define MAX_BYTES 0xffffffu
#define COUNTER_FLAGS 2 /* the counter's width, less one */
#define HAS_AD 0x40
#define LONG_AD 0xff00

ALWAYS_INLINE block nonce_block(const uint8_t *nonce)
{
    return (block){COUNTER_FLAGS | load_le32(nonce) << 8, load_le32(nonce + 3), load_le32(nonce + 7), nonce[11]};
}

ALWAYS_INLINE block numbered(block base, size_t number)
{
    return base ^ (block){0, 0, 0, __builtin_bswap32((uint32_t)number)};
}

/* Returns the CBC-MAC of all that precedes the message. */
ALWAYS_INLINE block absorb_header(const block_keys *keys, block base, size_t length, const uint8_t *ad,
                                  size_t ad_length)
{
    block flags = {(ad_length ? HAS_AD : 0) | (CRYPTO_ABYTES - 2) << 2};
    block state = forwards(keys, numbered(base ^ flags, length));
    if (ad_length == 0)
        return state;
    uint8_t first[BLOCK_BYTES] = {0xff, 0xfe};
    size_t prefix = ad_length < LONG_AD ? 2 : 6;
    if (ad_length < LONG_AD)
        first[0] = (uint8_t)(ad_length >> 8), first[1] = (uint8_t)ad_length;
    else
        store_be32(first + 2, (uint32_t)ad_length);
    size_t done = ad_length < BLOCK_BYTES - prefix ? ad_length : BLOCK_BYTES - prefix;
    memcpy(first + prefix, ad, done);
    state = forwards(keys, state ^ load_block(first));
    for (; done < ad_length; done += BLOCK_BYTES)
        state = forwards(keys, state ^ load_part(ad + done, ad_length - done));
    return state;
}

/* Applies the key stream to the block at offset, of at most available bytes. Returns the output, zero-filled. */
ALWAYS_INLINE block apply_counter(const block_keys *keys, block base, uint8_t *output, const uint8_t *input,
                                  size_t offset, size_t available)
{
    block other = load_part(input + offset, available) ^ forwards(keys, numbered(base, offset / BLOCK_BYTES + 1));
    store_part(output + offset, other, available);
    return available >= BLOCK_BYTES ? other : load_part(output + offset, available);
}

int ccm_decrypt(const block_keys *keys, uint8_t *plaintext, const uint8_t *ciphertext, size_t length,
                const uint8_t *ad, size_t ad_length, const uint8_t *nonce, size_t backward_blocks)
{
    block base = nonce_block(nonce);
    block back = load_part(ciphertext + length, CRYPTO_ABYTES) ^ forwards(keys, base);
    block front = absorb_header(keys, base, length, ad, ad_length);
    size_t low = 0, middle = length;
    if (CRYPTO_ABYTES == BLOCK_BYTES && backward_blocks > 0) {
        size_t high = (length - 1) / BLOCK_BYTES * BLOCK_BYTES;
        middle = high - BLOCK_BYTES * (backward_blocks - 1);
        back = backwards(keys, back) ^ apply_counter(keys, base, plaintext, ciphertext, high, length - high);
        while (high > middle) {
            if (low < middle) {
                front = forwards(keys, front ^ apply_counter(keys, base, plaintext, ciphertext, low, BLOCK_BYTES));
                low += BLOCK_BYTES;
            }
            high -= BLOCK_BYTES;
            back = backwards(keys, back) ^ apply_counter(keys, base, plaintext, ciphertext, high, BLOCK_BYTES);
        }
    }
    for (; low < middle; low += BLOCK_BYTES)
        front = forwards(keys, front ^ apply_counter(keys, base, plaintext, ciphertext, low, middle - low));
    return release(plaintext, plaintext, length, compare_words(front, back, CRYPTO_ABYTES / 4));
}

int crypto_aead_encrypt(unsigned char *c, unsigned long long *clen, const unsigned char *m,
                        unsigned long long mlen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *nsec, const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (mlen > MAX_BYTES || adlen > MAX_BYTES)
        return -2;
    size_t length = (size_t)mlen;
    block_keys keys;
    block_expand_key(&keys, k, BLOCK_ENCRYPT);
    block base = nonce_block(npub), state = absorb_header(&keys, base, length, ad, (size_t)adlen);
    for (size_t done = 0; done < length; done += BLOCK_BYTES) {
        state = forwards(&keys, state ^ load_part(m + done, length - done));
        apply_counter(&keys, base, c, m, done, length - done);
    }
    store_part(c + length, state ^ forwards(&keys, base), CRYPTO_ABYTES);
    *clen = mlen + CRYPTO_ABYTES;
    return 0;
}

int crypto_aead_decrypt(unsigned char *m, unsigned long long *mlen, unsigned char *nsec, const unsigned char *c,
                        unsigned long long clen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
    if (clen < CRYPTO_ABYTES)
        return -1;
    if (clen - CRYPTO_ABYTES > MAX_BYTES || adlen > MAX_BYTES)
        return -2;
    size_t length = (size_t)clen - CRYPTO_ABYTES, backward_blocks = pincer_backward_blocks(length);
    block_keys keys;
    block_expand_key(&keys, k, BLOCK_ENCRYPT | (backward_blocks ? BLOCK_DECRYPT : 0));
    *mlen = length;
    return ccm_decrypt(&keys, m, c, length, ad, (size_t)adlen, npub, backward_blocks);
}
