/* Times ordinary and pincer verification in turns, one message at a time, with the keys expanded.
 * Prints, for each length: bytes, then the median ticks of the time-stamp counter for each of the two. */
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

#include "api.h"
#include "crypto_aead.h"
#include "verify.h"

#define LONGEST 4096
#define MESSAGES 50
#define ROUNDS 401

static uint8_t key[16] = {1}, nonce[16] = {2}, message[LONGEST], sealed[LONGEST + CRYPTO_ABYTES];

static double ticks_per_message(const block_keys *keys, size_t length, size_t backward_blocks)
{
    int failed = 0;
    uint64_t start = __rdtsc();
    for (unsigned i = 0; i < MESSAGES; i++) {
        _mm_lfence(); /* otherwise the processor would overlap the chains of successive messages */
#if CRYPTO_NPUBBYTES
        failed |= ccm_decrypt(keys, message, sealed, length, NULL, 0, nonce, backward_blocks);
#else
        failed |= cmac_verify(keys, sealed, length, sealed + length, backward_blocks);
#endif
    }
    _mm_lfence();
    uint64_t ticks = __rdtsc() - start;
    if (failed)
        exit(EXIT_FAILURE);
    return (double)ticks / MESSAGES;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    block_keys keys;
    block_expand_key(&keys, key, BLOCK_ENCRYPT | BLOCK_DECRYPT);
    for (size_t length = 64; length <= LONGEST; length *= 4) {
        unsigned long long sealed_length;
        crypto_aead_encrypt(sealed, &sealed_length, message, length, NULL, 0, NULL, nonce, key);
        double ticks[2][ROUNDS];
        for (unsigned round = 0; round < ROUNDS; round++)
            for (unsigned pincer = 0; pincer < 2; pincer++)
                ticks[pincer][round] = ticks_per_message(&keys, length, pincer ? pincer_backward_blocks(length) : 0);
        for (unsigned pincer = 0; pincer < 2; pincer++)
            qsort(ticks[pincer], ROUNDS, sizeof(double), ascending);
        printf("%zu %f %f\n", length, ticks[0][ROUNDS / 2], ticks[1][ROUNDS / 2]);
    }
    return 0;
}
