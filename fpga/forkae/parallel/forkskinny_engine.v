// ForkSkinny at a round per cycle, both branches at once.
//
// The main unit runs the trunk and the branch of the first result, in either direction. The side unit
// runs the other branch, forwards only. One tweakey register serves both, since the key of any other
// round is a fixed linear function of it. Inverting takes main branch, trunk and side branch in turn.
`include "forkae_config.vh"

module forkskinny_engine (
  `include "forkskinny_ports.vh"
);
  `include "forkskinny.vh"
  localparam integer W = `LWC_CCW, INDEX = $clog2(BLOCK / W);
`ifdef FORKAE_RPAEF
  localparam [0:0] MAIN_IS_C0 = 0;
`else
  localparam [0:0] MAIN_IS_C0 = 1;
`endif
  localparam [2:0] MAIN_OUT = 0, SIDE_OUT = 1, LOAD = 2, IN_TRUNK = 4, IN_BRANCH = 5, REBUILD = 6;
  // The round constant doubles as the round counter.
  localparam [6:0] TRUNK_END = later_constant(FIRST_CONSTANT, TRUNK - 1), BRANCH_START = next_constant(TRUNK_END),
                   BRANCH_END = later_constant(TRUNK_END, BRANCH), REBUILD_END = later_constant(FIRST_CONSTANT, BRANCH - 2);
  // After the inverse trunk the register stands at round -1, this far from the side branch's first round.
  localparam integer TO_SIDE = TRUNK + 1 + (MAIN_IS_C0 ? 0 : BRANCH);

  reg [2:0]         state_q;
  reg [INDEX-1:0]   index_q;
  reg [BLOCK-1:0]   main_q, side_q;
  reg [TWEAKEY-1:0] tweakey_q;
  reg [6:0]         constant_q;

  wire [TWEAKEY-1:0] at_branch_end, later, earlier, of_c0, of_rebuild;
  forkskinny_leap #(.ROUNDS(TRUNK + BRANCH - 1)) to_branch_end (.tweakey_i(tweakey_i), .tweakey_o(at_branch_end));
  forkskinny_leap #(.ROUNDS(1))       to_later   (.tweakey_i(tweakey_q), .tweakey_o(later));
  forkskinny_leap #(.ROUNDS(-1))      to_earlier (.tweakey_i(tweakey_q), .tweakey_o(earlier));
  forkskinny_leap #(.ROUNDS(BRANCH))  to_c0      (.tweakey_i(tweakey_q), .tweakey_o(of_c0));
  forkskinny_leap #(.ROUNDS(TO_SIDE)) to_rebuild (.tweakey_i(tweakey_q), .tweakey_o(of_rebuild));

  wire [BLOCK-1:0] key         = round_key(tweakey_q) ^ constant_block(constant_q);
  wire [BLOCK-1:0] c0_key      = round_key(of_c0) ^ constant_block(later_constant(constant_q, BRANCH));
  wire [BLOCK-1:0] rebuild_key = round_key(of_rebuild) ^ constant_block(later_constant(constant_q, TO_SIDE));
  wire [BLOCK-1:0] main_key    = MAIN_IS_C0 && state_q == IN_BRANCH ? c0_key : key;
  wire [BLOCK-1:0] side_key    = state_q == REBUILD ? rebuild_key : MAIN_IS_C0 ? key : c0_key;

  function [BLOCK-1:0] substitute(input [BLOCK-1:0] block, input inverse);
    integer i;
    for (i = 0; i < BLOCK; i = i + CELL) substitute[i+:CELL] = inverse ? inverse_sbox(block[i+:CELL]) : sbox(block[i+:CELL]);
  endfunction

  wire in_trunk = state_q == IN_TRUNK, in_branch = state_q == IN_BRANCH, rebuilding = state_q == REBUILD;
  wire at_fork  = inverse_i ? in_branch && constant_q == BRANCH_START : in_trunk && constant_q == TRUNK_END;
  wire back     = inverse_i && !rebuilding;

  always @(posedge clk_i) begin : rounds
    reg [BLOCK-1:0] next;
    if (in_trunk || in_branch) begin
      next = inverse_i ? substitute(inverse_diffuse(main_q) ^ main_key, 1) : diffuse(substitute(main_q, 0) ^ main_key);
      main_q <= next ^ (at_fork && MAIN_IS_C0 ? BRANCH_CONSTANT : 0);
      if (at_fork) side_q <= next ^ (MAIN_IS_C0 && !inverse_i ? 0 : BRANCH_CONSTANT);
    end else if (shift_i && state_q != SIDE_OUT) main_q <= {main_q[BLOCK-W-1:0], word_i};

    if (rebuilding || (in_branch && !inverse_i)) side_q <= diffuse(substitute(side_q, 0) ^ side_key);
    else if (shift_i && state_q == SIDE_OUT) side_q <= {side_q[BLOCK-W-1:0], side_q[W-1:0]};

    if (start_i) {tweakey_q, constant_q} <= inverse_i ? {at_branch_end, BRANCH_END} : {tweakey_i, FIRST_CONSTANT};
    else if (!ready_o)
      {tweakey_q, constant_q} <= back ? {earlier, previous_constant(constant_q)} : {later, next_constant(constant_q)};
  end

  wire [2:0] first_out = both_i || !MAIN_IS_C0 ? MAIN_OUT : SIDE_OUT;
  always @(posedge clk_i) begin
    if (state_q == LOAD) index_q <= 0;
    else if (shift_i) index_q <= index_q + 1'b1;
    case (state_q)
      IN_TRUNK:
        if (at_fork) state_q <= IN_BRANCH;
        else if (inverse_i && constant_q == FIRST_CONSTANT) state_q <= both_i ? REBUILD : MAIN_OUT;
      IN_BRANCH:
        if (at_fork) state_q <= IN_TRUNK;
        else if (!inverse_i && constant_q == BRANCH_END) state_q <= first_out;
      REBUILD:  if (constant_q == REBUILD_END) state_q <= MAIN_OUT;
      MAIN_OUT: if (shift_i && &index_q) state_q <= both_i ? SIDE_OUT : LOAD;
      SIDE_OUT: if (shift_i && &index_q) state_q <= LOAD;
      default:  if (start_i) state_q <= inverse_i ? IN_BRANCH : IN_TRUNK;
    endcase
    if (rst_i) state_q <= LOAD;
  end

  assign ready_o = !state_q[2];
  assign word_o  = state_q == SIDE_OUT ? side_q[BLOCK-1-:W] : main_q[BLOCK-1-:W];
endmodule
