// One share of the masked engine's linear part: state, fork register, tweakey schedule and diffusion.
`include "forkae_config.vh"

(* keep_hierarchy *)
module forkskinny_share #(
  parameter [0:0] FIRST_SHARE = 1  // takes the constants
) (
  input  wire                              clk_i,
  input  wire [`FORKSKINNY_TWEAKEY-1:0]    tweakey_i,
  input  wire                              reload_i, step_i, backward_i, save_i, swap_i, shift_i,
  input  wire                              diffuse_i,          // end a round
  input  wire                              undiffuse_i,        // start an inverse round
  input  wire                              take_preimage_i,    // and end it
  input  wire [6:0]                        constant_i,
  input  wire                              branch_constant_i,
  input  wire [`LWC_CCW-1:0]               word_i, refresh_i,  // both shares add the same refresh_i
  output wire [`LWC_CCW-1:0]               word_o,
  output wire [`FORKSKINNY_BLOCK_BITS-1:0] block_o,
  input  wire [`FORKSKINNY_BLOCK_BITS-1:0] image_i, preimage_i
);
  `include "forkskinny.vh"
  localparam integer W = `LWC_CCW;

  reg  [BLOCK-1:0]   state_q, spare_q;
  reg  [TWEAKEY-1:0] tweakey_q;
  wire [TWEAKEY-1:0] later, earlier;
  forkskinny_leap #(.ROUNDS(1))  to_later   (.tweakey_i(tweakey_q), .tweakey_o(later));
  forkskinny_leap #(.ROUNDS(-1)) to_earlier (.tweakey_i(tweakey_q), .tweakey_o(earlier));

  wire [BLOCK-1:0] constants = FIRST_SHARE ? constant_block(constant_i) : 0;
  wire [BLOCK-1:0] branch    = FIRST_SHARE && branch_constant_i ? BRANCH_CONSTANT : 0;
  assign block_o = backward_i ? state_q : state_q ^ branch;
  assign word_o  = state_q[BLOCK-1-:W];

  always @(posedge clk_i) begin
    if (reload_i) tweakey_q <= tweakey_i;
    else if (step_i) tweakey_q <= backward_i ? earlier : later;
    if (save_i || swap_i) spare_q <= state_q;
    if (diffuse_i) state_q <= diffuse(image_i ^ round_key(tweakey_q) ^ constants);
    else if (undiffuse_i) state_q <= inverse_diffuse(state_q) ^ round_key(earlier) ^ constants;
    else if (take_preimage_i) state_q <= preimage_i ^ branch;
    else if (swap_i) state_q <= spare_q;
    else if (shift_i) state_q <= {state_q[BLOCK-W-1:0], word_i ^ refresh_i};
  end
endmodule
