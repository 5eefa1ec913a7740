/* Sets up the shared code for plain SKINNY-128. The cipher defines SKINNY_ROUNDS and SKINNY_TWEAKEY_ARRAYS. */
#ifndef SKINNY_CONFIG_H
#define SKINNY_CONFIG_H

#include "skinny_tables.h"

#define SKINNY_CELL_BITS 8
#define SKINNY_ROUND_CONSTANTS SKINNY_CONSTANTS
#define SKINNY_ROW0_CONSTANT 0u

#endif
