#include <stdint.h>

#define BLOCK_BYTES 16
#define BLOCK_KEY_BYTES 16
#define AES_ROUNDS 10
