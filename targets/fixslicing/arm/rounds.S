/* Unmasked rounds. Prototypes: fixslice.h. */
#include "steps.inc"

.macro round phase
    .irp    step, 0, 1, 2
    name_words (\phase + \step)
    gate
    regroup
    .endr
    name_words (\phase + 3)
    gate
    untangle
    add_key \phase
    mix     \phase
.endm

.macro inverse_round phase
    name_words (\phase + 3)
    unmix   \phase
    add_key \phase
    untangle
    gate
    .irp    step, 2, 1, 0
    name_words (\phase + \step)
    inverse_regroup
    gate
    .endr
.endm

.macro load_state
    ldm     spare!, {r0-r3}
.endm

.macro store_state
    stm     spare!, {r0-r3}
.endm

    round_loop fixslice_rounds, 0
    round_loop fixslice_inverse_rounds, 1
