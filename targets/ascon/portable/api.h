/* The manifest picks the instance with ASCON_RATE_BYTES and ASCON_SP800_232. All have these sizes. */
#define CRYPTO_KEYBYTES 16
#define CRYPTO_NPUBBYTES 16
#define CRYPTO_ABYTES 16
#define CRYPTO_NSECBYTES 0
#define CRYPTO_NOOVERLAP 1
