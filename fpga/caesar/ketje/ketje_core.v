// The CryptoCore of Ketje Sr: the mode, around either engine.
`include "aead_port.vh"

/* verilator lint_off DECLFILENAME */
module CryptoCore (
  `include "lwc_core_ports.vh"
);
  /* verilator lint_on DECLFILENAME */
  localparam integer W = `LWC_CCW, LAST_OF_BLOCK = 32 / W - 1, LAST_OF_128 = 128 / W - 1;

  reg  [1:0] phase_q;
  reg  [2:0] index_q;
  wire [W-1:0] data, stream, key_lanes, data_lanes, stream_lanes;
  wire [W/8-1:0] pad, unused_keep;
  wire ready, key_step, step, last, padded, unused_offered, unused_absent, unused_over;

  wire in_nonce = phase_q == `PHASE_NONCE, in_message = phase_q == `PHASE_MESSAGE, in_tag = phase_q == `PHASE_TAG;
  wire [2:0] in_block = index_q & LAST_OF_BLOCK[2:0];
  wire block_ends = in_block == LAST_OF_BLOCK[2:0];
  wire phase_ends = in_nonce || in_tag ? index_q == LAST_OF_128[2:0] : block_ends && last;

  // The frame follows the data. If that is within the block, the block is the last; the tag's are empty.
  wire [2:0] frame = in_tag ? 3'd2 : in_message ? {1'b1, !last, 1'b1} : {1'b1, last, 1'b0};
  reg  [W-1:0] framed;
  integer i;
  always @* begin
    framed = data;
    for (i = 0; i < W / 8; i = i + 1)
      if (in_tag ? i == W / 8 - 1 && in_block == 0 : pad[i]) framed[8*i+:3] = frame;
  end

  aead_port #(.PADDING(0)) port (
    `AEAD_PORT_PINS, .phase_i(phase_q), .ready_i(ready), .stream_i(stream), .tag_ends_i(phase_ends),
    .key_step_o(key_step), .offered_o(unused_offered), .step_o(step), .absent_o(unused_absent), .last_o(last),
    .padded_o(padded), .over_o(unused_over), .data_o(data), .keep_o(unused_keep), .pad_o(pad)
  );

  byte_swap #(.BITS(W)) key_order (.word_i(key), .word_o(key_lanes));
  byte_swap #(.BITS(W)) data_order (.word_i(framed), .word_o(data_lanes));
  byte_swap #(.BITS(W)) stream_order (.word_i(stream_lanes), .word_o(stream));

  ketje_engine engine (
    .clk_i(clk), .rst_i(rst), .ready_o(ready), .key_i(key_lanes), .key_step_i(key_step), .nonce_i(in_nonce),
    .index_i(in_nonce ? index_q : in_block), .step_i(step), .data_i(data_lanes), .stream_o(stream_lanes),
    .start_i(step && (in_nonce ? phase_ends : block_ends && !(in_tag && phase_ends))),
    .trailer_i({1'b1, padded ? 3'd0 : frame}), .rounds_i(in_nonce ? 4'd11 : in_message && last ? 4'd5 : 4'd0)
  );

  always @(posedge clk) begin
    if (step) {phase_q, index_q} <= phase_ends ? {phase_q + 2'd1, 3'd0} : {phase_q, index_q + 3'd1};
    if (rst) {phase_q, index_q} <= 0;
  end
endmodule
