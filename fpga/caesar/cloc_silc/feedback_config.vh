// The sizes of CLOC and SILC, and the block cipher that the macros pick.
`ifndef FEEDBACK_CONFIG_VH
`define FEEDBACK_CONFIG_VH
`include "aead_port.vh"

`ifdef SILC_LED
`define FEEDBACK_BLOCK 64
`define FEEDBACK_PREFIX 16'h00c8  // what precedes the nonce in its block
`define FEEDBACK_PREFIX_BITS 16
`elsif CLOC
`define FEEDBACK_BLOCK 128
`define FEEDBACK_PREFIX 8'hc0
`define FEEDBACK_PREFIX_BITS 8
`else
`define FEEDBACK_BLOCK 128
`define FEEDBACK_PREFIX 32'h0000_00c0
`define FEEDBACK_PREFIX_BITS 32
`endif

`ifdef HIGH_SPEED
`define FEEDBACK_CHUNK `FEEDBACK_BLOCK
`ifdef SILC_LED
`define FEEDBACK_CIPHER led_by_rounds
`else
`define FEEDBACK_CIPHER aes_by_rounds
`endif
`else
`define FEEDBACK_CHUNK 16
`ifdef SILC_LED
`define FEEDBACK_CIPHER led_by_words
`else
`define FEEDBACK_CIPHER aes_by_words
`endif
`endif

`endif
