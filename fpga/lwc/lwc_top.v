// LWC, or LWC_SCA: the top level of the LWC Hardware API around a CryptoCore.
//
// There is no header FIFO. A message header passes straight from pdi to do, and an instruction starts
// once the status of the one before has left. Shares never meet: control reads only the first.
`include "lwc_config.vh"

/* verilator lint_off DECLFILENAME */
module `LWC_TOP (
  input  wire                              clk,
  input  wire                              rst,
  input  wire [`LWC_PDI_SHARES*`LWC_W-1:0] pdi_data,
  input  wire                              pdi_valid,
  output wire                              pdi_ready,
  input  wire [`LWC_SDI_SHARES*`LWC_W-1:0] sdi_data,
  input  wire                              sdi_valid,
  output wire                              sdi_ready,
`ifdef LWC_SHARES
  input  wire [`LWC_RW-1:0]                rdi_data,
  input  wire                              rdi_valid,
  output wire                              rdi_ready,
`endif
  output wire [`LWC_PDI_SHARES*`LWC_W-1:0] do_data,
  output wire                              do_valid,
  input  wire                              do_ready,
  output wire                              do_last
);
  /* verilator lint_on DECLFILENAME */
  localparam W = `LWC_W, CCW = `LWC_CCW, SHARES = `LWC_PDI_SHARES, KEY_SHARES = `LWC_SDI_SHARES;

`ifdef LWC_ASYNC_RSTN
  wire reset = !rst;  // the shell samples it with the clock
`else
  wire reset = rst;
`endif

  wire [KEY_SHARES*CCW-1:0] key;
  wire [SHARES*CCW-1:0] bdi, bdo;
  wire [CCW/8-1:0] bdi_valid_bytes, bdi_pad_loc, bdo_valid_bytes;
  wire [3:0] bdi_type, unused_bdo_type;
  wire [2:0] bdi_size;
  wire key_valid, key_ready, key_update, bdi_valid, bdi_ready, bdi_eot, bdi_eoi, decrypt, hash;
  wire bdo_valid, bdo_ready, end_of_block, msg_auth, msg_auth_valid, msg_auth_ready;
  wire header_valid, header_ready, input_over;

  lwc_input #(.W(W), .CCW(CCW), .SHARES(SHARES), .KEY_SHARES(KEY_SHARES), .HASHES(`LWC_HASH_BYTES != 0)) reader (
    .clk_i(clk), .rst_i(reset),
    .pdi_i(pdi_data), .pdi_valid_i(pdi_valid), .pdi_ready_o(pdi_ready),
    .sdi_i(sdi_data), .sdi_valid_i(sdi_valid), .sdi_ready_o(sdi_ready),
    .key_o(key), .key_valid_o(key_valid), .key_ready_i(key_ready), .key_update_o(key_update),
    .bdi_o(bdi), .bdi_valid_o(bdi_valid), .bdi_ready_i(bdi_ready), .type_o(bdi_type), .size_o(bdi_size),
    .valid_bytes_o(bdi_valid_bytes), .pad_loc_o(bdi_pad_loc), .eot_o(bdi_eot), .eoi_o(bdi_eoi),
    .decrypt_o(decrypt), .hash_o(hash), .header_valid_o(header_valid), .header_ready_i(header_ready),
    .over_o(input_over), .status_sent_i(do_last && do_ready)
  );

  `LWC_CORE core (
    .clk(clk), .rst(rst), .key(key), .key_valid(key_valid), .key_ready(key_ready), .key_update(key_update),
    .bdi(bdi), .bdi_valid(bdi_valid), .bdi_ready(bdi_ready), .bdi_type(bdi_type), .bdi_size(bdi_size),
    .bdi_valid_bytes(bdi_valid_bytes), .bdi_pad_loc(bdi_pad_loc), .bdi_eot(bdi_eot), .bdi_eoi(bdi_eoi),
    .decrypt_in(decrypt), .hash_in(hash),
`ifdef LWC_SHARES
    .rdi(rdi_data), .rdi_valid(rdi_valid), .rdi_ready(rdi_ready),
`endif
    .bdo(bdo), .bdo_valid(bdo_valid), .bdo_ready(bdo_ready), .bdo_type(unused_bdo_type),
    .bdo_valid_bytes(bdo_valid_bytes), .end_of_block(end_of_block),
    .msg_auth(msg_auth), .msg_auth_valid(msg_auth_valid), .msg_auth_ready(msg_auth_ready)
  );

  lwc_output #(.W(W), .CCW(CCW), .SHARES(SHARES), .TAG_BYTES(`LWC_TAG_BYTES), .HASH_BYTES(`LWC_HASH_BYTES)) writer (
    .clk_i(clk), .rst_i(reset), .decrypt_i(decrypt), .hash_i(hash), .input_over_i(input_over),
    .header_i(pdi_data[SHARES*W-1-:W]), .header_valid_i(header_valid), .header_ready_o(header_ready),
    .bdo_i(bdo), .bdo_valid_i(bdo_valid), .bdo_ready_o(bdo_ready), .valid_bytes_i(bdo_valid_bytes),
    .end_of_block_i(end_of_block), .auth_i(msg_auth), .auth_valid_i(msg_auth_valid), .auth_ready_o(msg_auth_ready),
    .do_o(do_data), .do_valid_o(do_valid), .do_ready_i(do_ready), .do_last_o(do_last)
  );
endmodule
