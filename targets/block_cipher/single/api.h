#include "block_keys.h"

#define CRYPTO_KEYBYTES BLOCK_KEY_BYTES
#define CRYPTO_NSECBYTES 0
#define CRYPTO_NPUBBYTES 0
#define CRYPTO_ABYTES 0
#define CRYPTO_NOOVERLAP 1

#ifdef LEAKBENCH_SHARES
#include "share_counts.h"
#endif
