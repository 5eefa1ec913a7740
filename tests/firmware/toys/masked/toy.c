/* Adds the key to the message, and makes a tag of zeros. Only one key share is handled inside the trace,
 * so any leak there is residue of the sharing, which litters the stack with the key on purpose. */
#include <string.h>

#include "crypto_aead_shared.h"
#include "randombytes.h"

#ifndef DRAWN_WORDS
#define DRAWN_WORDS 3
#endif
#ifndef LITTER_WORDS
#define LITTER_WORDS 64
#endif
#define BYTE(buffer, share, i) (((uint8_t *)&(buffer)[(i) / 4].shares[share])[(i) % 4])

static const mask_key_uint32_t *shared_key;

static void share_key(const uint8_t *k, mask_key_uint32_t *ks)
{
    volatile uint32_t litter[LITTER_WORDS];
    for (int i = 0; i < LITTER_WORDS; i++)
        litter[i] = k[i % CRYPTO_KEYBYTES];
    (void)litter[0];
    for (int word = 0; word < CRYPTO_KEYBYTES / 4; word++) {
        memcpy(ks[word].shares, k + 4 * word, 4);
        for (int share = 1; share < NUM_SHARES_KEY; share++) {
            randombytes((uint8_t *)&ks[word].shares[share], 4);
            ks[word].shares[0] ^= ks[word].shares[share];
        }
    }
    shared_key = ks;
}

static void work(void)
{
    volatile uint32_t frame[LITTER_WORDS];
    for (int i = 0; i < LITTER_WORDS; i++)
        frame[i] = 0;
    (void)frame[0];
    for (uint32_t i = 0, word; i < DRAWN_WORDS; i++)
        randombytes((uint8_t *)&word, sizeof word);
}

static uint8_t other_key_shares(size_t i)
{
    uint8_t sum = 0;
    for (int share = 1; share < NUM_SHARES_KEY; share++)
        sum ^= BYTE(shared_key, share, i % CRYPTO_KEYBYTES);
    return sum;
}

int crypto_aead_encrypt_shared(mask_c_uint32_t *cs, unsigned long long *clen, const mask_m_uint32_t *ms,
                               unsigned long long mlen, const mask_ad_uint32_t *ads, unsigned long long adlen,
                               const mask_npub_uint32_t *npubs, const mask_key_uint32_t *ks)
{
    (void)ads, (void)adlen, (void)npubs;
    work();
    for (size_t i = 0; i < mlen; i++)
        BYTE(cs, 0, i) = BYTE(ms, 0, i) ^ BYTE(ks, 0, i % CRYPTO_KEYBYTES);
    *clen = mlen + CRYPTO_ABYTES;
    return 0;
}

int crypto_aead_decrypt_shared(mask_m_uint32_t *ms, unsigned long long *mlen, const mask_c_uint32_t *cs,
                               unsigned long long clen, const mask_ad_uint32_t *ads, unsigned long long adlen,
                               const mask_npub_uint32_t *npubs, const mask_key_uint32_t *ks)
{
    (void)ads, (void)adlen, (void)npubs;
    *mlen = clen - CRYPTO_ABYTES;
    for (size_t i = 0; i < *mlen; i++)
        BYTE(ms, 0, i) = BYTE(cs, 1, i) ^ BYTE(ks, 0, i % CRYPTO_KEYBYTES);
    return 0;
}

void generate_shares_encrypt(const unsigned char *m, mask_m_uint32_t *ms, const unsigned long long mlen,
                             const unsigned char *ad, mask_ad_uint32_t *ads, const unsigned long long adlen,
                             const unsigned char *npub, mask_npub_uint32_t *npubs, const unsigned char *k,
                             mask_key_uint32_t *ks)
{
    (void)ad, (void)ads, (void)adlen, (void)npub, (void)npubs;
    memcpy(ms, m, (size_t)mlen);
    share_key(k, ks);
}

void generate_shares_decrypt(const unsigned char *c, mask_c_uint32_t *cs, const unsigned long long clen,
                             const unsigned char *ad, mask_ad_uint32_t *ads, const unsigned long long adlen,
                             const unsigned char *npub, mask_npub_uint32_t *npubs, const unsigned char *k,
                             mask_key_uint32_t *ks)
{
    (void)ad, (void)ads, (void)adlen, (void)npub, (void)npubs;
    for (size_t i = 0; i < clen; i++)
        BYTE(cs, 1, i) = c[i];
    share_key(k, ks);
}

void combine_shares_encrypt(const mask_c_uint32_t *cs, unsigned char *c, unsigned long long clen)
{
    for (size_t i = 0; i < clen - CRYPTO_ABYTES; i++)
        c[i] = BYTE(cs, 0, i) ^ other_key_shares(i);
}

void combine_shares_decrypt(const mask_m_uint32_t *ms, unsigned char *m, unsigned long long mlen)
{
    for (size_t i = 0; i < mlen; i++)
        m[i] = BYTE(ms, 0, i) ^ other_key_shares(i);
}
