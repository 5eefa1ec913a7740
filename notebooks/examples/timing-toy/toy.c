/* No real cipher: just enough of one to hold the timing faults that macros switch on. */
#include <stddef.h>
#include <stdint.h>

#include "api.h"
#include "crypto_aead.h"

typedef unsigned char u8;
typedef unsigned long long ull;

static volatile uint32_t sink;

static inline void work(void)
{
    for (int i = 0; i < 40; i++)
        sink += 1;
}

static void make_tag(u8 *tag, const u8 *c, size_t clen, const u8 *ad, size_t adlen, const u8 *k)
{
    for (size_t i = 0; i < CRYPTO_ABYTES; i++)
        tag[i] = k[i];
    for (size_t i = 0; i < clen + adlen; i++)
        tag[i % CRYPTO_ABYTES] += i < clen ? c[i] : ad[i - clen];
#if defined(BRANCH)
    if (k[0] & 1) /* BRANCH */
        work();
#elif defined(TABLE)
    static volatile u8 table[256];
    sink = table[k[0]]; /* TABLE */
#elif defined(DIVIDE)
    sink = 0xffffffffu / (k[0] | 1u); /* DIVIDE */
#elif defined(MULTIPLY)
    sink = (uint32_t)(((uint64_t)(k[0] * 0x01010101u) * 0x9e3779b9u) >> 32); /* MULTIPLY */
#endif
}

int crypto_aead_encrypt(u8 *c, ull *clen, const u8 *m, ull mlen, const u8 *ad, ull adlen, const u8 *nsec,
                        const u8 *npub, const u8 *k)
{
    (void)nsec;
    for (size_t i = 0; i < mlen; i++)
        c[i] = m[i] ^ k[i % 16] ^ npub[i % 16];
    make_tag(c + mlen, c, mlen, ad, adlen, k);
    *clen = mlen + CRYPTO_ABYTES;
    return 0;
}

int crypto_aead_decrypt(u8 *m, ull *mlen, u8 *nsec, const u8 *c, ull clen, const u8 *ad, ull adlen,
                        const u8 *npub, const u8 *k)
{
    u8 tag[CRYPTO_ABYTES];
    uint32_t difference = 0;
    (void)nsec;
    *mlen = clen - CRYPTO_ABYTES;
    make_tag(tag, c, *mlen, ad, adlen, k);
    for (size_t i = 0; i < CRYPTO_ABYTES; i++) {
        difference |= tag[i] ^ c[*mlen + i];
#ifdef EARLY_EXIT
        if (difference) /* EARLY_EXIT */
            return -1;
        work();
#endif
    }
    for (size_t i = 0; i < *mlen; i++)
        m[i] = c[i] ^ k[i % 16] ^ npub[i % 16];
    return -(int)((difference + 0xff) >> 8);
}
