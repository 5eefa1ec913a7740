/* The rounds of encryption, in C or assembly. Each ends by adding its key. */
#include "block_keys.h"

/* Runs count rounds, at least one, with consecutive keys. */
void speedy_rounds(uint32_t columns[SPEEDY_COLUMNS], const uint32_t (*keys)[SPEEDY_COLUMNS], unsigned count);
void speedy_last_round(uint32_t columns[SPEEDY_COLUMNS], const uint32_t key[SPEEDY_COLUMNS]);
