// The CryptoCore of every ForkAE instance. The source list picks the forkskinny_engine and the tag check.
`include "forkae_config.vh"

/* verilator lint_off DECLFILENAME */
module `LWC_CORE (
  `include "lwc_core_ports.vh"
);
  /* verilator lint_on DECLFILENAME */
  localparam W = `LWC_CCW, SHARES = `LWC_PDI_SHARES, TWEAKEY = `FORKSKINNY_TWEAKEY;
`ifdef FORKSKINNY_RESTART
  localparam [0:0] DECRYPTS = 0;
`else
  localparam [0:0] DECRYPTS = 1;
`endif

  wire [SHARES*TWEAKEY-1:0] tweakey;
  wire [SHARES*W-1:0] block, result, difference;
  wire [`FORKAE_FIELD_BITS-1:0] field;
  wire [W/8-1:0] keep, pad;
  wire [2:0] held_bytes;
  wire idle, tag, shift, start, inverse, both, engine_ready, use_nonce, use_checksum, hold_input, hold_rotated;
  wire realign, loading, chain_live, add_chain, absorb, replace, checks_tag, decrypts;
  wire check_valid, check_ready, verdict_due, authentic;

  assign key_ready = idle;
  assign bdo_type  = tag ? `LWC_TAG : decrypt_in ? `LWC_PLAINTEXT : `LWC_CIPHERTEXT;
  assign msg_auth  = DECRYPTS && authentic;

  forkae_control #(.DECRYPTS(DECRYPTS)) control (
    .clk_i(clk), .rst_i(rst), .bdi_valid_i(bdi_valid), .eot_i(bdi_eot), .eoi_i(bdi_eoi), .decrypt_i(decrypt_in),
    .type_i(bdi_type), .valid_bytes_i(bdi_valid_bytes), .bdi_ready_o(bdi_ready), .idle_o(idle),
    .bdo_valid_o(bdo_valid), .end_of_block_o(end_of_block), .tag_o(tag), .valid_bytes_o(bdo_valid_bytes),
    .bdo_ready_i(bdo_ready), .shift_o(shift), .start_o(start), .inverse_o(inverse), .both_o(both),
    .engine_ready_i(engine_ready), .field_o(field), .use_nonce_o(use_nonce), .use_checksum_o(use_checksum),
    .keep_o(keep), .pad_o(pad), .held_bytes_o(held_bytes), .hold_input_o(hold_input), .hold_rotated_o(hold_rotated),
    .realign_o(realign), .loading_o(loading), .chain_live_o(chain_live), .add_chain_o(add_chain),
    .absorb_o(absorb), .replace_o(replace), .checks_tag_o(checks_tag), .decrypts_o(decrypts),
    .check_valid_o(check_valid), .verdict_due_o(verdict_due), .check_ready_i(check_ready),
    .verdict_taken_i(msg_auth_valid && msg_auth_ready)
  );

  genvar i;
  generate
    for (i = 0; i < SHARES; i = i + 1) begin : shares
      forkae_share #(.FIRST_SHARE(i == SHARES - 1)) path (
        .clk_i(clk), .key_i(key[i*W+:W]), .bdi_i(bdi[i*W+:W]), .result_i(result[i*W+:W]),
        .shift_key_i(idle && key_valid), .shift_nonce_i(idle && bdi_valid), .shift_i(shift), .field_i(field),
        .use_nonce_i(use_nonce), .use_checksum_i(use_checksum), .keep_i(keep), .pad_i(pad), .realign_i(realign),
        .held_bytes_i(held_bytes), .hold_input_i(hold_input), .hold_rotated_i(hold_rotated), .loading_i(loading),
        .decrypts_i(decrypts), .checks_tag_i(checks_tag), .chain_live_i(chain_live), .add_chain_i(add_chain),
        .absorb_i(absorb), .replace_i(replace), .tweakey_o(tweakey[i*TWEAKEY+:TWEAKEY]), .block_o(block[i*W+:W]),
        .bdo_o(bdo[i*W+:W]), .difference_o(difference[i*W+:W])
      );
    end
  endgenerate

`ifdef LWC_SHARES
  wire engine_draws, check_draws;
  assign rdi_ready = engine_draws || check_draws;
`endif

  forkskinny_engine engine (
    .clk_i(clk), .rst_i(rst), .tweakey_i(tweakey), .start_i(start), .inverse_i(inverse), .both_i(both),
`ifdef LWC_SHARES
    .random_i(rdi), .random_valid_i(rdi_valid), .random_ready_o(engine_draws),
`endif
    .ready_o(engine_ready), .shift_i(shift), .word_i(block), .word_o(result)
  );

`ifdef LWC_SHARES
  masked_tag_check check (
    .clk_i(clk), .clear_i(idle), .difference_i(difference), .valid_i(check_valid), .ready_o(check_ready),
    .random_i(rdi[`LWC_RW-1-:W]), .random_valid_i(rdi_valid), .random_ready_o(check_draws),
    .verdict_due_i(verdict_due), .verdict_valid_o(msg_auth_valid), .authentic_o(authentic)
  );
`else
  reg authentic_q;
  always @(posedge clk) authentic_q <= idle || (authentic_q && !(check_valid && |difference));
  assign {authentic, check_ready, msg_auth_valid} = {authentic_q, 1'b1, verdict_due};
`endif
endmodule
