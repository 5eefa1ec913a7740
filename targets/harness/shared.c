/* The adapter of GMU's masked interface. The builder reads the share counts from the target's api.h. */
#include <string.h>

#include "hal.h"
#include "interface.h"

#define SCRUBBED_STACK_BYTES 2048
#define SCRUB_MARGIN_BYTES 64

/* Implementations disagree on the pointer types, so no header of theirs is needed or trusted here. */
typedef unsigned long long length;
typedef int cipher_function(void *output, length *output_bytes, const void *data, length data_bytes, const void *ad,
                            length ad_bytes, const void *nonce, const void *key);
typedef void sharing_function(const uint8_t *data, void *shared_data, length data_bytes, const uint8_t *ad,
                              void *shared_ad, length ad_bytes, const uint8_t *nonce, void *shared_nonce,
                              const uint8_t *key, void *shared_key);
typedef void combining_function(const void *shared_output, uint8_t *output, length output_bytes);

cipher_function crypto_aead_encrypt_shared, crypto_aead_decrypt_shared;
sharing_function generate_shares_encrypt, generate_shares_decrypt;
combining_function combine_shares_encrypt, combine_shares_decrypt;

#define BY_DIRECTION(encrypting, decrypting) (HARNESS_DECRYPTING ? (decrypting) : (encrypting))

/* Published code rounds up to 64 bits, and then touches the next word as well. */
static inline __attribute__((always_inline)) size_t shared_bytes(size_t bytes, size_t shares)
{
    return (2 * ((bytes + 7) / 8) + 2) * sizeof(uint32_t) * shares;
}

void harness_size_shares(void)
{
    BYTES(SHARED_KEY) = shared_bytes(BYTES(KEY), HARNESS_SHARES_KEY);
    BYTES(SHARED_NONCE) = shared_bytes(BYTES(NONCE), HARNESS_SHARES_NPUB);
    BYTES(SHARED_AD) = shared_bytes(BYTES(AD), HARNESS_SHARES_AD);
    *BY_DIRECTION(&BYTES(SHARED_DATA), &BYTES(SHARED_OUTPUT)) =
        shared_bytes(BY_DIRECTION(BYTES(DATA), BYTES(OUTPUT)), HARNESS_SHARES_M);
    *BY_DIRECTION(&BYTES(SHARED_OUTPUT), &BYTES(SHARED_DATA)) =
        shared_bytes(BY_DIRECTION(BYTES(OUTPUT), BYTES(DATA)), HARNESS_SHARES_C);
}

/* The simulator calls this and harness_scrub_stack() one by one, to see how deep each goes. */
__attribute__((noinline)) void harness_generate_shares(void)
{
    for (int shared = HARNESS_SHARED_KEY; shared <= HARNESS_SHARED_DATA; shared++)
        memset(harness.buffers[shared].start, 0, harness.buffers[shared].bytes);
    BY_DIRECTION(generate_shares_encrypt, generate_shares_decrypt)(
        START(DATA), START(SHARED_DATA), BYTES(DATA), START(AD), START(SHARED_AD), BYTES(AD), START(NONCE),
        START(SHARED_NONCE), START(KEY), START(SHARED_KEY));
    memset(harness.heap_top, 0, (size_t)(harness.heap_peak - harness.heap_top));
    harness.heap_peak = harness.heap_top;
}

/* The cipher's frames would overwrite the unmasked words that sharing left on the stack, and that leaks. */
__attribute__((noinline)) void harness_scrub_stack(void)
{
    size_t bytes = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)harness.heap_peak;
    if (bytes <= SCRUB_MARGIN_BYTES + sizeof(uint32_t))
        return;
    bytes -= SCRUB_MARGIN_BYTES;
    size_t words = (bytes < SCRUBBED_STACK_BYTES ? bytes : SCRUBBED_STACK_BYTES) / sizeof(uint32_t);
    uint32_t area[words];
    memset(area, 0, sizeof area);
    __asm__ volatile("" : : "r"(area) : "memory");
}

void harness_share(void)
{
    harness_generate_shares();
    harness_scrub_stack();
}

int harness_call_cipher(void)
{
    return BY_DIRECTION(crypto_aead_encrypt_shared, crypto_aead_decrypt_shared)(
        START(SHARED_OUTPUT), &harness.output_bytes, START(SHARED_DATA), BYTES(DATA), START(SHARED_AD), BYTES(AD),
        START(SHARED_NONCE), START(SHARED_KEY));
}

/* Also after a rejection, so that plaintext which the cipher released shows. */
void harness_combine(void)
{
    BY_DIRECTION(combine_shares_encrypt, combine_shares_decrypt)(START(SHARED_OUTPUT), START(OUTPUT), BYTES(OUTPUT));
}
