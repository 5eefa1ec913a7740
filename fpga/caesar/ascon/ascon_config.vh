// The constants of the three Ascon instances. Chunks and words of bytes have their first byte on top.
`ifndef ASCON_CONFIG_VH
`define ASCON_CONFIG_VH
`include "aead_port.vh"

`define ASCON_RATE (8 * `ASCON_RATE_BYTES)
`define ASCON_BLOCK_CONSTANT (`ASCON_RATE_BYTES == 8 ? 4'd6 : 4'd4)  // low nibble of the first round constant
`ifdef ASCON_SP800_232
`define ASCON_LITTLE_ENDIAN 1
`define ASCON_IV 64'h0000_1000_808c_0001
`define ASCON_SEPARATOR 64'h8000_0000_0000_0000
`define ASCON_PADDING 8'h01
`else
`define ASCON_LITTLE_ENDIAN 0
`define ASCON_IV (`ASCON_RATE_BYTES == 8 ? 64'h8040_0c06_0000_0000 : 64'h8080_0c08_0000_0000)
`define ASCON_SEPARATOR 64'd1
`define ASCON_PADDING 8'h80
`endif

`ifdef HIGH_SPEED
`define ASCON_CHUNK `ASCON_RATE
`else
`define ASCON_CHUNK 32
`endif

`endif
