// The CryptoCore of CLOC and SILC, over one block cipher and one more block of storage, the "side".
//
// Every state but a tweak is one pass over a block. In the message, key stream and authentication take
// turns in the cipher, while the other's block waits at the side.
`include "feedback_config.vh"

/* verilator lint_off DECLFILENAME */
module CryptoCore (
  `include "lwc_core_ports.vh"
);
  /* verilator lint_on DECLFILENAME */
  localparam integer BLOCK = `FEEDBACK_BLOCK, CHUNK = `FEEDBACK_CHUNK, PREFIX = `FEEDBACK_PREFIX_BITS;
  localparam integer LAST = BLOCK / CHUNK - 1, LAST_OF_TAG = (8 * `LWC_TAG_BYTES - 1) / CHUNK;
  localparam [CHUNK-1:0] TOP_BIT = {1'b1, {CHUNK - 1{1'b0}}};
`ifdef CLOC
  localparam [0:0] IS_CLOC = 1;
`else
  localparam [0:0] IS_CLOC = 0;
`endif
  localparam [3:0] NONCE = 0, AD = 1,
                   LIFT_H = 2, TWEAK_H = 3, DROP_H = 4,  // CLOC, if the AD's top bit was set
                   CLOSE_AD = 5, TWEAK_V = 6,            // the side is now V
                   COPY_V = 7, TWEAK_MAC = 8, START_MAC = 9, START_STREAM = 10, TEXT = 11,
                   CLOSE_TEXT = 12, TWEAK_TAG = 13, START_TAG = 14, TAG = 15;

  reg [3:0] state_q, next;
  reg [2:0] index_q;
  reg       first_q, top_bit_q, last_q, short_q;  // of the AD's first block; of the latest block
  reg       no_text_q;

  wire [CHUNK-1:0] data, result, side;
  wire [CHUNK/8-1:0] keep, unused_pad;
  wire ready, key_step, step, absent, last, padded, over, tweaked, unused_offered;

  wire [2:0] index = index_q & LAST[2:0];
  wire in_nonce = state_q == NONCE, in_ad = state_q == AD, in_text = state_q == TEXT, in_tag = state_q == TAG;
  wire tweaks    = state_q == TWEAK_H || state_q == TWEAK_V || state_q == TWEAK_MAC || state_q == TWEAK_TAG;
  wire closes    = state_q == CLOSE_AD || state_q == CLOSE_TEXT;
  wire uses_port = in_nonce || in_ad || in_text || in_tag;
  wire skips_ad  = !IS_CLOC && in_ad && index == 0 && absent;
  wire shift     = uses_port ? step : ready && !tweaks;
  wire ends      = index == (in_tag ? LAST_OF_TAG[2:0] : LAST[2:0]);
  wire opens_ad  = IS_CLOC && in_ad && first_q;
  wire [1:0] phase = in_tag ? `PHASE_TAG : in_text ? `PHASE_MESSAGE : in_ad ? `PHASE_AD : `PHASE_NONCE;

  aead_port #(.BITS(CHUNK), .PADDING(IS_CLOC ? 8'h80 : 8'h00), .ABSORBS_CIPHERTEXT(1)) port (
    `AEAD_PORT_PINS, .phase_i(phase), .ready_i(ready && uses_port && !skips_ad), .stream_i(result), .tag_ends_i(ends),
    .key_step_o(key_step), .offered_o(unused_offered), .step_o(step), .absent_o(absent), .last_o(last),
    .padded_o(padded), .over_o(over), .data_o(data), .keep_o(keep), .pad_o(unused_pad)
  );

  reg  [PREFIX-1:0] carried_q;
  wire [PREFIX+CHUNK-1:0] prefixed = {index == 0 ? `FEEDBACK_PREFIX : carried_q, data};

  // SILC ends the AD and the text with their lengths.
  reg [31:0] length_q, size;
  integer i;
  always @* begin
    size = 0;
    for (i = 1; i <= CHUNK / 8; i = i + 1) if (keep[CHUNK/8-i]) size = i;
  end
  wire [BLOCK-1:0] length = {{BLOCK - 32{1'b0}}, length_q};
  wire [2:0] after = LAST[2:0] - index;

  wire adds_side   = in_text || state_q == COPY_V || (IS_CLOC && state_q == CLOSE_AD);
  wire adds_result = !(in_nonce || opens_ad || in_text || state_q == COPY_V);
  wire [CHUNK-1:0] given = in_nonce ? prefixed[PREFIX+:CHUNK] : in_ad || in_text ? data
                         : !IS_CLOC && closes ? length[after*CHUNK+:CHUNK] : {CHUNK{1'b0}};
  wire [CHUNK-1:0] sum = given ^ result & {CHUNK{adds_result}} ^ side & {CHUNK{adds_side}};
  wire [CHUNK-1:0] top = index == 0 ? TOP_BIT : {CHUNK{1'b0}};
  wire top_bit = index == 0 ? data[CHUNK-1] : top_bit_q;
  wire calls = in_nonce ? !IS_CLOC : in_text ? !(IS_CLOC && last)
             : in_ad || state_q == START_MAC || state_q == START_STREAM || state_q == START_TAG;

  `FEEDBACK_CIPHER cipher (
    .clk_i(clk), .rst_i(rst), .ready_o(ready), .key_i(key), .key_step_i(key_step), .shift_i(shift), .end_i(ends),
    .call_i(calls), .chunk_i(uses_port ? sum & ~(top & {CHUNK{opens_ad}}) : side), .chunk_o(result)
  );

  wire [2:0] closing_steps = short_q ? 3'd0 : 3'd7;
  tweak_register side_block (
    .clk_i(clk), .shift_i(shift && !in_ad), .chunk_i(in_text ? data | top : sum), .chunk_o(side), .tweak_i(tweaks),
    .steps_i(state_q == TWEAK_H ? 3'd3 : state_q == TWEAK_MAC ? 3'd0 : state_q == TWEAK_TAG && no_text_q ? 3'd1 : closing_steps),
    .done_o(tweaked)
  );

  always @*
    case (state_q)
      AD:        next = opens_ad && top_bit ? LIFT_H : last ? CLOSE_AD : AD;
      DROP_H:    next = last_q ? CLOSE_AD : AD;
      TWEAK_V:   next = IS_CLOC && over ? TWEAK_TAG : COPY_V;
      START_MAC: next = over ? CLOSE_TEXT : START_STREAM;
      TEXT:      next = last ? CLOSE_TEXT : START_STREAM;
      default:   next = state_q + 4'd1;
    endcase

  always @(posedge clk) begin
    if (shift) index_q <= ends ? 3'd0 : index + 3'd1;
    if (step) begin
      {carried_q, top_bit_q, last_q, short_q, no_text_q} <= {prefixed[PREFIX-1:0], top_bit, last, padded, !in_text};
      if (ends) first_q <= in_nonce;
    end
    if (tweaks || in_nonce) length_q <= 0;
    else if (step) length_q <= length_q + size;
    if (skips_ad || (tweaks ? tweaked : shift && ends)) state_q <= next;
    if (rst) {state_q, index_q} <= 0;
  end
endmodule
