/* Between blocks and fixsliced states. Prototypes: fixslice.h. */
#include "layout.inc"

input   .req    r6
output  .req    r7

/* Exchanges the number of a word with the low two bits of the position of each bit. */
.macro transpose
    swap_bits w0, w1, 1, 0x55
    swap_bits w2, w3, 1, 0x55
    swap_bits w0, w2, 2, 0x33
    swap_bits w1, w3, 2, 0x33
.endm

.macro load_row word, slot, phase
    .set    row, (\slot + \phase) & 3
    ldr     \word, [input, #row * WORD]
    rotate_right (-8 * TURN(row, \phase)), \word
.endm

.macro store_row word, slot, phase
    .set    row, (\slot + \phase) & 3
    rotate_right (8 * TURN(row, \phase)), \word
    str     \word, [output, #row * WORD]
.endm

.macro each_row step, phase
    name_words \phase
    \step   w0, 0, \phase
    \step   w1, 1, \phase
    \step   w2, 2, \phase
    \step   w3, 3, \phase
    name_words 0
.endm

.macro pack phase
    each_row load_row, \phase
    name_words \phase
    transpose
    name_words 0
    forget_stored_share output
    transfer_words str, output
.endm

.macro unpack phase
    transfer_words ldr, input
    name_words \phase
    transpose
    forget_stored_share output
    each_row store_row, \phase
.endm

.macro in_phase conversion, phase
.L\conversion\phase:
    forget_mask
    \conversion \phase
    return
.endm

.macro conversion name
function fixslice_\name
    movs    output, r0
    movs    input, r1
    jump_to_phase r2, .L\name
    in_phase \name, 0
    in_phase \name, 1
    in_phase \name, 2
    in_phase \name, 3
end_function fixslice_\name
.endm

    conversion pack
    conversion unpack
