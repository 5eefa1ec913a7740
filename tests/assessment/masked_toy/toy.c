/* A linear toy AEAD on two shares: no real cipher. It is clean until macros plant a mistake. */
#include <stdint.h>
#include <string.h>

#include "api.h"
#include "crypto_aead_shared.h"
#include "leakbench_public.h"
#include "randombytes.h"

#ifndef WHEN
#define WHEN 0 /* a condition on `mlen`, `adlen` and `decrypt`, under which plant() runs */
#endif

typedef unsigned char u8;
typedef unsigned long long ull;
typedef struct { uint32_t share[2]; } word;

void xor_masked(word *x, const word *a, uint32_t keep);
void xor_shifted(word *x, const word *a, uint32_t by);
void xor_product(word *x, const word *a, const word *b);
uint32_t join(const word *a);
void plant(const word *key, const word *input, word *scratch);

static void fresh(word *w, uint32_t value)
{
    uint32_t mask;
#ifdef MASK
    mask = MASK;
#else
    randombytes((u8 *)&mask, 4);
#endif
    w->share[0] = value ^ mask;
    w->share[1] = mask;
}

#ifdef LEVELLED
/* Stands for the unprotected part of a levelled implementation, which works on a secret in the clear. */
static __attribute__((noinline)) void unprotected(const word *secret)
{
    uint32_t bare = join(secret);
#ifdef MARKED
    LEAKBENCH_PUBLIC(&bare, sizeof bare);
#endif
    volatile uint32_t sink = bare * bare;
    (void)sink;
}
#endif

static void crypt(word *tag, word *out, const word *in, unsigned mlen, const word *ad, unsigned adlen,
                  const word *nonce, const word *key, int decrypt)
{
    static word scratch[2];
#ifdef RANDOM_DELAY /* a countermeasure, and no mistake */
    u8 turns;
    randombytes(&turns, 1);
    for (volatile int i = 0; i < (turns & 7); i++) {}
#endif
#ifdef LEVELLED
    unprotected(key + 3);
#endif
    if (WHEN)
        plant(key, in, scratch);
#ifdef CHOSEN_WHEN /* the same without a branch: the condition chooses a key or a dummy */
    static word dummies[4];
    uintptr_t chosen = CHOSEN_WHEN;
    __asm__("" : "+r"(chosen));
    plant((word *)(((uintptr_t)key & -chosen) | ((uintptr_t)dummies & (chosen - 1))), in, scratch);
#endif
    xor_masked(tag, key, ~0u);
    xor_masked(tag, nonce, ~0u);
    for (unsigned i = 0; 4 * i < adlen; i++)
        xor_masked(tag, ad + i, ~0u);
    for (unsigned i = 0; 4 * i < mlen; i++) {
        uint32_t keep = mlen - 4 * i > 3 ? ~0u : (1u << 8 * (mlen - 4 * i)) - 1;
        xor_masked(out + i, in + i, keep);
        xor_masked(out + i, key + i % 4, keep);
        xor_masked(tag, decrypt ? out + i : in + i, ~0u);
    }
}

/* Returns 0 if the word is zero, else -1. Only that bit is unmasked. */
static int nonzero(const word *difference)
{
#ifdef PLAIN_TAG_CHECK
    uint32_t bare = join(difference);
    return -(int)((bare | -bare) >> 31);
#else
    static word equal[6], upper[5], verdict;
    for (int i = 0; i < 6; i++)
        fresh(equal + i, i ? 0 : ~0u);
    for (int i = 0; i < 5; i++)
        fresh(upper + i, 0);
    xor_masked(equal, difference, ~0u);
    for (int i = 0; i < 5; i++) {
        xor_shifted(upper + i, equal + i, 16 >> i);
        xor_product(equal + i + 1, equal + i, upper + i);
    }
    memset(&verdict, 0, sizeof verdict);
    xor_masked(&verdict, equal + 5, 1);
    return (int)join(&verdict) - 1;
#endif
}

#ifdef PUBLIC_CIPHERTEXT /* the cipher itself joins the ciphertext's shares, and makes them */
#define MOST_BYTES 256
static word text[1 + MOST_BYTES / 4];
#endif

int crypto_aead_encrypt_shared(mask_c_uint32_t *c, ull *clen, const mask_m_uint32_t *m, ull mlen,
                               const mask_ad_uint32_t *ad, ull adlen, const mask_npub_uint32_t *nonce,
                               const mask_key_uint32_t *key)
{
#ifdef PUBLIC_CIPHERTEXT
    if (mlen > MOST_BYTES)
        return -1;
    crypt(text, text + 1, (word *)m, mlen, (word *)ad, adlen, (word *)nonce, (word *)key, 0);
    for (unsigned i = 0; 4 * i < mlen + 4; i++)
        ((uint32_t *)c)[i] = join(text + i);
#else
    crypt((word *)c, (word *)c + 1, (word *)m, mlen, (word *)ad, adlen, (word *)nonce, (word *)key, 0);
#endif
    *clen = mlen + 4;
    return 0;
}

int crypto_aead_decrypt_shared(mask_m_uint32_t *m, ull *mlen, const mask_c_uint32_t *c, ull clen,
                               const mask_ad_uint32_t *ad, ull adlen, const mask_npub_uint32_t *nonce,
                               const mask_key_uint32_t *key)
{
#ifdef PUBLIC_CIPHERTEXT
    if (clen > MOST_BYTES + 4)
        return -1;
    for (unsigned i = 0; 4 * i < clen; i++)
        fresh(text + i, ((const uint32_t *)c)[i]);
    c = (const mask_c_uint32_t *)text;
#endif
    static word difference;
    memset(&difference, 0, sizeof difference);
    xor_masked(&difference, (word *)c, ~0u);
    *mlen = clen - 4;
    crypt(&difference, (word *)m, (word *)c + 1, *mlen, (word *)ad, adlen, (word *)nonce, (word *)key, 1);
    return nonzero(&difference);
}

static void split(void *shared, const u8 *bytes, unsigned length)
{
    for (unsigned at = 0; at < length; at += 4) {
        uint32_t value = 0;
        memcpy(&value, bytes + at, length - at > 4 ? 4 : length - at);
        fresh((word *)shared + at / 4, value);
    }
}

static void combine(u8 *bytes, const void *shared, unsigned length)
{
    for (unsigned i = 0; i < length; i++)
        bytes[i] = join((const word *)shared + i / 4) >> 8 * (i % 4);
}

void generate_shares_encrypt(const u8 *m, mask_m_uint32_t *ms, ull mlen, const u8 *ad, mask_ad_uint32_t *ads,
                             ull adlen, const u8 *nonce, mask_npub_uint32_t *nonces, const u8 *key,
                             mask_key_uint32_t *keys)
{
    split(ms, m, mlen);
    split(ads, ad, adlen);
    split(nonces, nonce, 4);
    split(keys, key, 16);
#ifdef UNSHARED_WHEN
    if (UNSHARED_WHEN) {
        memcpy(&keys->shares[0], key, 4);
        keys->shares[1] = 0;
    }
#endif
}

void generate_shares_decrypt(const u8 *c, mask_c_uint32_t *cs, ull clen, const u8 *ad, mask_ad_uint32_t *ads,
                             ull adlen, const u8 *nonce, mask_npub_uint32_t *nonces, const u8 *key,
                             mask_key_uint32_t *keys)
{
#ifdef PUBLIC_CIPHERTEXT
    memcpy(cs, c + clen - 4, 4);
    memcpy(cs + 1, c, clen - 4);
#else
    split(cs, c + clen - 4, 4);
    split(cs + 1, c, clen - 4);
#endif
    split(ads, ad, adlen);
    split(nonces, nonce, 4);
    split(keys, key, 16);
}

void combine_shares_encrypt(const mask_c_uint32_t *cs, u8 *c, ull clen)
{
#ifdef PUBLIC_CIPHERTEXT
    memcpy(c, cs + 1, clen - 4);
    memcpy(c + clen - 4, cs, 4);
#else
    combine(c, cs + 1, clen - 4);
    combine(c + clen - 4, cs, 4);
#endif
}

void combine_shares_decrypt(const mask_m_uint32_t *ms, u8 *m, ull mlen) { combine(m, ms, mlen); }
