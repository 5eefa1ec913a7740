/* What the glue files in NIST's microcontroller benchmarks expect. Some of them hold the entry points. */
#ifndef LEAKBENCH_LWC_CRYPTO_AEAD_H
#define LEAKBENCH_LWC_CRYPTO_AEAD_H

#include "crypto_aead.h"

typedef struct {
    const char *variant, *implementation;
    int key_bytes, nonce_bytes, tag_bytes;
    __typeof__(crypto_aead_encrypt) *encrypt;
    __typeof__(crypto_aead_decrypt) *decrypt;
} aead_ctx;

#endif
