/* Sets up the shared SKINNY code for ForkSkinny. */
#ifndef SKINNY_CONFIG_H
#define SKINNY_CONFIG_H

#include "forkae_params.h"
#include "forkskinny_constants.h"

#define SKINNY_CELL_BITS (FORKSKINNY_BLOCK_BITS / 16)
#define SKINNY_TWEAKEY_ARRAYS FORKSKINNY_TWEAKEY_ARRAYS
#define SKINNY_ROUNDS FORKSKINNY_ROUNDS
#define SKINNY_ROUND_CONSTANTS FORKSKINNY_ROUND_CONSTANTS
#define SKINNY_ROW0_CONSTANT 0x00020000u /* ForkSkinny also adds 2 to cell 2 */

#endif
