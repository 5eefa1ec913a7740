/* Not a cipher: just enough of one to exercise the harness. Each FAULT_ macro plants one mistake. */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"
#include "crypto_aead.h"
#include "leakbench_rounds.h"

#ifdef TABLE_BYTES
static const volatile uint8_t table[TABLE_BYTES] = {0, 1};
#endif
#ifdef DECRYPTION_TABLE_BYTES
static const volatile uint8_t decryption_table[DECRYPTION_TABLE_BYTES] = {0, 1};
#endif
#ifdef STATIC_BYTES
static volatile uint8_t scratch[STATIC_BYTES];
#endif
static volatile uint8_t initialised = 0x5A;

static inline __attribute__((always_inline)) uint8_t pad(const uint8_t *k, const uint8_t *npub, size_t i)
{
    return k[i & 15] ^ npub[i & 7] ^ initialised; /* line: pad */
}

static void absorb(uint8_t *tag, const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        tag[i & 7] ^= bytes[i];
}

static void make_tag(uint8_t *tag, const uint8_t *c, size_t length, const uint8_t *ad, size_t adlen, const uint8_t *k)
{
    memcpy(tag, k + 8, CRYPTO_ABYTES);
    absorb(tag, c, length);
    absorb(tag, ad, adlen);
}

#ifdef FAULT_RECURSION
static __attribute__((noinline)) unsigned recurse(volatile unsigned depth)
{
    return depth ? recurse(depth + 1) + depth : 0;
}
#endif

int crypto_aead_encrypt(unsigned char *c, unsigned long long *clen, const unsigned char *m, unsigned long long mlen,
                        const unsigned char *ad, unsigned long long adlen, const unsigned char *nsec,
                        const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
#ifdef TABLE_BYTES
    (void)table[k[0]]; /* line: table */
#endif
#ifdef STATIC_BYTES
    scratch[0] = 0;
#endif
#ifdef STACK_BYTES
    volatile uint8_t frame[STACK_BYTES];
    frame[initialised] = 0;
    (void)frame[initialised];
#endif
#ifdef HEAP_BYTES
    for (int repeat = 0; repeat < 100; repeat++) {
        uint8_t *volatile first = malloc(HEAP_BYTES), *volatile second = calloc(HEAP_BYTES, 1);
        first[HEAP_BYTES - 1] = second[HEAP_BYTES - 1];
        free(first);
        free(second);
    }
#endif
#ifdef DIVIDE
    volatile uint64_t dividend = mlen * 1000003;
    mlen = dividend / (initialised * UINT64_C(11111) + 13);
#endif
#ifdef FAULT_BRANCH
    if (k[0] & 1) /* line: branch */
        for (int i = 0; i < 100; i++)
            initialised = 0x5A;
#endif
#ifdef FAULT_OVERRUN
    c[mlen + CRYPTO_ABYTES] = 1; /* line: overrun */
#endif
#ifdef FAULT_OVERREAD
    c[0] = ((const volatile uint8_t *)k)[CRYPTO_KEYBYTES + 8]; /* line: overread */
#endif
#ifdef FAULT_UNMAPPED
    c[0] = (uint8_t) * (volatile uint32_t *)0x50060808; /* line: unmapped */
#endif
#ifdef FAULT_LOOP
    while (initialised) {} /* line: loop */
#endif
#ifdef FAULT_RECURSION
    initialised = (uint8_t)recurse(1);
#endif
#ifdef FAULT_ASSERT
    assert(!initialised); /* line: assert */
#endif
    for (size_t i = 0; i < mlen; i++) {
        LEAKBENCH_ROUNDS_AHEAD(1);
        c[i] = m[i] ^ pad(k, npub, i); /* line: encrypt */
    }
    make_tag(c + mlen, c, (size_t)mlen, ad, (size_t)adlen, k);
    *clen = mlen + CRYPTO_ABYTES;
    return 0;
}

int crypto_aead_decrypt(unsigned char *m, unsigned long long *mlen, unsigned char *nsec, const unsigned char *c,
                        unsigned long long clen, const unsigned char *ad, unsigned long long adlen,
                        const unsigned char *npub, const unsigned char *k)
{
    (void)nsec;
#ifdef DECRYPTION_TABLE_BYTES
    (void)decryption_table[k[0]];
#endif
    uint8_t tag[CRYPTO_ABYTES], difference = 0;
    size_t length = (size_t)clen - CRYPTO_ABYTES;
    make_tag(tag, c, length, ad, (size_t)adlen, k);
    for (size_t i = 0; i < CRYPTO_ABYTES; i++)
        difference |= tag[i] ^ c[length + i];
    for (size_t i = 0; i < length && !difference; i++)
        m[i] = c[i] ^ pad(k, npub, i);
    *mlen = length;
    return difference ? -1 : 0;
}
