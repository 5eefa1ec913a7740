#include "byte_tables.h"

#include "skinny_tables.h"

uint8_t skinny_sbox[256] = {SKINNY_SBOX8};
uint8_t skinny_inverse_sbox[256] = {SKINNY_INVERSE_SBOX8};
