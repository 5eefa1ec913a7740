// Sizes that follow from the instance's macros.
`ifndef FORKAE_CONFIG_VH
`define FORKAE_CONFIG_VH
`include "lwc_config.vh"

`define FORKSKINNY_TWEAKEY ((`FORKSKINNY_TWEAKEY_BITS + `FORKSKINNY_BLOCK_BITS - 1) / `FORKSKINNY_BLOCK_BITS * `FORKSKINNY_BLOCK_BITS)

// The tweak is the nonce, then a field of flags and counter, then RPAEF's checksum.
`ifdef FORKAE_SAEF
`define FORKAE_FIELD_BITS 8
`define FORKAE_CHECKSUM_BITS 0
`elsif FORKAE_RPAEF
`define FORKAE_FIELD_BITS 32
`define FORKAE_CHECKSUM_BITS 128
`else
`define FORKAE_FIELD_BITS (`FORKSKINNY_TWEAKEY_BITS == 288 ? 56 : 16)
`define FORKAE_CHECKSUM_BITS 0
`endif

`endif
