// The phases of an aead_port, and its connections to the ports of the CryptoCore around it.
`ifndef AEAD_PORT_VH
`define AEAD_PORT_VH
`include "lwc_config.vh"

`define PHASE_NONCE 2'd0
`define PHASE_AD 2'd1
`define PHASE_MESSAGE 2'd2
`define PHASE_TAG 2'd3

`define AEAD_PORT_PINS \
  .clk_i(clk), .rst_i(rst), .key_valid_i(key_valid), .key_ready_o(key_ready), .decrypt_i(decrypt_in), \
  .bdi_i(bdi), .bdi_valid_i(bdi_valid), .bdi_ready_o(bdi_ready), .type_i(bdi_type), \
  .valid_bytes_i(bdi_valid_bytes), .eot_i(bdi_eot), .eoi_i(bdi_eoi), \
  .bdo_o(bdo), .bdo_valid_o(bdo_valid), .bdo_ready_i(bdo_ready), .bdo_type_o(bdo_type), \
  .valid_bytes_o(bdo_valid_bytes), .end_of_block_o(end_of_block), \
  .auth_o(msg_auth), .auth_valid_o(msg_auth_valid), .auth_ready_i(msg_auth_ready)

`endif
