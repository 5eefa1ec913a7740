/* The adapter of the NIST interface. */
#include "crypto_aead.h"
#include "interface.h"

void harness_size_shares(void) {}
void harness_share(void) {}
void harness_combine(void) {}

int harness_call_cipher(void)
{
    if (HARNESS_DECRYPTING)
        return crypto_aead_decrypt(START(OUTPUT), &harness.output_bytes, NULL, START(DATA), BYTES(DATA), START(AD),
                                   BYTES(AD), START(NONCE), START(KEY));
    return crypto_aead_encrypt(START(OUTPUT), &harness.output_bytes, START(DATA), BYTES(DATA), START(AD), BYTES(AD),
                               NULL, START(NONCE), START(KEY));
}
