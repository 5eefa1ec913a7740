// The CryptoCore of NORX32-4-1: the mode, around either engine.
`include "aead_port.vh"

/* verilator lint_off DECLFILENAME */
module CryptoCore (
  `include "lwc_core_ports.vh"
);
  /* verilator lint_on DECLFILENAME */
  // A block's permutation comes before it. Each NEXT_ state finds out whether there is a first block.
  localparam [3:0] NONCE = 0, INITIALISE = 1, MIX = 2, FIRST_KEY = 3, NEXT_AD = 4, AD = 5, NEXT_MESSAGE = 6, MESSAGE = 7,
                   FINAL_MIX = 8, SECOND_KEY = 9, LAST_MIX = 10, LAST_KEY = 11, TAG = 12;

  reg  [3:0] state_q, index_q;
  wire [31:0] data, stream, key_word, data_word, stream_word;
  wire [3:0] unused_keep, unused_pad;
  wire ready, key_step, offered, step, absent, padded, unused_last, unused_over;

  wire in_block  = state_q == AD || state_q == MESSAGE;
  wire looks     = state_q == NEXT_AD || state_q == NEXT_MESSAGE;
  wire uses_port = in_block || state_q == NONCE || state_q == TAG;
  wire ends      = index_q == (in_block ? 11 : 3);
  wire continues = step && ends && in_block && !padded;
  wire [1:0] phase = state_q >= FINAL_MIX ? `PHASE_TAG : state_q >= NEXT_MESSAGE ? `PHASE_MESSAGE
                   : state_q >= NEXT_AD ? `PHASE_AD : `PHASE_NONCE;
  wire [3:0] domain = {state_q == FINAL_MIX, 1'b0, phase == `PHASE_MESSAGE, phase == `PHASE_AD};

  aead_port #(.PADDING(8'h01)) port (
    `AEAD_PORT_PINS, .phase_i(phase), .ready_i(ready && uses_port), .stream_i(stream), .tag_ends_i(ends),
    .key_step_o(key_step), .offered_o(offered), .step_o(step), .absent_o(absent), .last_o(unused_last),
    .padded_o(padded), .over_o(unused_over), .data_o(data), .keep_o(unused_keep), .pad_o(unused_pad)
  );

  byte_swap key_order (.word_i(key), .word_o(key_word));
  byte_swap data_order (.word_i(data | {24'd0, ends && padded, 7'd0}), .word_o(data_word));
  byte_swap stream_order (.word_i(stream_word), .word_o(stream));

  wire mixes = state_q == MIX || state_q == FINAL_MIX || state_q == LAST_MIX || (looks && offered && !absent);
  norx_engine engine (
    .clk_i(clk), .rst_i(rst), .ready_o(ready), .key_i(key_word), .key_step_i(key_step), .phase_i(phase),
    .index_i(index_q), .step_i(step && state_q != TAG), .data_i(data_word), .stream_o(stream_word),
    .initialise_i(ready && state_q == INITIALISE), .permute_i(continues || (ready && mixes)), .domain_i(domain),
    .add_key_i(ready && (state_q == FIRST_KEY || state_q == SECOND_KEY || state_q == LAST_KEY))
  );

  always @(posedge clk) begin
    if (step) index_q <= ends ? 4'd0 : index_q + 4'd1;
    if (uses_port ? step && ends && !continues : ready && (offered || !looks))
      state_q <= state_q == TAG ? NONCE : state_q + (looks && absent ? 4'd2 : 4'd1);
    if (rst) {state_q, index_q} <= 0;
  end
endmodule
