/* The 8-bit S-boxes. They are not const, so that they lie in RAM, which has no wait states. */
#ifndef SKINNY_BYTE_TABLES_H
#define SKINNY_BYTE_TABLES_H

#include <stdint.h>

extern uint8_t skinny_sbox[256], skinny_inverse_sbox[256];

#endif
