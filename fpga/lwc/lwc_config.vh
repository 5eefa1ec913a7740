// The macros that size the shell, with their defaults, and the codes of the LWC Hardware API.
`ifndef LWC_CONFIG_VH
`define LWC_CONFIG_VH

`ifndef LWC_W  // bits of the pdi, sdi and do buses: 8, 16 or 32
`define LWC_W 32
`endif
`ifndef LWC_CCW  // bits of the core's buses: LWC_W, or 8 or 16 behind a 32-bit bus
`define LWC_CCW `LWC_W
`endif
`ifndef LWC_TAG_BYTES
`define LWC_TAG_BYTES 16
`endif
`ifndef LWC_HASH_BYTES  // 0 leaves the hash instruction out
`define LWC_HASH_BYTES 0
`endif

// Defining LWC_SHARES, with LWC_RW bits of randomness a cycle, selects the protected interface.
`ifdef LWC_SHARES
`define LWC_PDI_SHARES `LWC_SHARES
`define LWC_TOP LWC_SCA
`define LWC_CORE CryptoCore_SCA
`else
`define LWC_PDI_SHARES 1
`define LWC_TOP LWC
`define LWC_CORE CryptoCore
`endif
`ifndef LWC_SDI_SHARES
`define LWC_SDI_SHARES `LWC_PDI_SHARES
`endif

`define LWC_ENCRYPT 4'h2
`define LWC_DECRYPT 4'h3
`define LWC_ACTIVATE_KEY 4'h7
`define LWC_HASH 4'h8

`define LWC_AD 4'h1
`define LWC_PLAINTEXT 4'h4
`define LWC_CIPHERTEXT 4'h5
`define LWC_TAG 4'h8
`define LWC_HASH_VALUE 4'h9
`define LWC_NONCE 4'hD
`define LWC_IS_MESSAGE(segment) (segment == `LWC_PLAINTEXT || segment == `LWC_CIPHERTEXT)

`endif
