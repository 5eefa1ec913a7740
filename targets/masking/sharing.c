/* Splits inputs into shares and joins outputs. This runs outside the trigger. */
#include "crypto_aead_shared.h"

#ifndef MASKING_TAG_BYTES
#define MASKING_TAG_BYTES 0
#endif

static void split(masked_word *shared, const unsigned char *bytes, size_t length)
{
    masked_clear(shared, MASKING_WORDS(length));
    for (size_t i = 0; i < length; i++)
        shared[i / 4].shares[0] ^= (uint32_t)bytes[i] << 8 * (i % 4);
    masked_refresh(shared, MASKING_WORDS(length)); /* last, since its assembly wipes the scratch registers */
}

static void join(unsigned char *bytes, const masked_word *shared, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        uint32_t word = 0;
        for (unsigned share = 0; share < MASKING_SHARES; share++)
            word ^= shared[i / 4].shares[share];
        bytes[i] = (unsigned char)(word >> 8 * (i % 4));
    }
}

static size_t bytes_before_tag(size_t length)
{
    return length > MASKING_TAG_BYTES ? length - MASKING_TAG_BYTES : 0;
}

void generate_shares_encrypt(const unsigned char *m, masked_word *ms, unsigned long long mlen,
                             const unsigned char *ad, masked_word *ads, unsigned long long adlen,
                             const unsigned char *npub, masked_word *npubs, const unsigned char *k, masked_word *ks)
{
    split(ms, m, (size_t)mlen);
    split(ads, ad, (size_t)adlen);
    split(npubs, npub, CRYPTO_NPUBBYTES);
    split(ks, k, CRYPTO_KEYBYTES);
}

void generate_shares_decrypt(const unsigned char *c, masked_word *cs, unsigned long long clen,
                             const unsigned char *ad, masked_word *ads, unsigned long long adlen,
                             const unsigned char *npub, masked_word *npubs, const unsigned char *k, masked_word *ks)
{
    size_t body = bytes_before_tag((size_t)clen);
    generate_shares_encrypt(c, cs, body, ad, ads, adlen, npub, npubs, k, ks);
    split(cs + MASKING_WORDS(body), c + body, (size_t)clen - body);
}

void combine_shares_encrypt(const masked_word *cs, unsigned char *c, unsigned long long clen)
{
    size_t body = bytes_before_tag((size_t)clen);
    join(c, cs, body);
    join(c + body, cs + MASKING_WORDS(body), (size_t)clen - body);
}

void combine_shares_decrypt(const masked_word *ms, unsigned char *m, unsigned long long mlen)
{
    join(m, ms, (size_t)mlen);
}
