// The second block of CLOC and SILC, a shift register of chunks that can also apply their tweaks.
//
// Every tweak is a power of one step, (a, b, .., z) to (b, .., z, a ^ b): on quarters in CLOC, where
// f2 = g2 is one step, g1 two, h four and f1 eight; on bytes in SILC, where g is one step.
`include "feedback_config.vh"

module tweak_register (
  input  wire                       clk_i,
  input  wire                       shift_i,
  input  wire [`FEEDBACK_CHUNK-1:0] chunk_i,
  output wire [`FEEDBACK_CHUNK-1:0] chunk_o,
  input  wire                       tweak_i,  // held until done_o
  input  wire [2:0]                 steps_i,  // less one
  output wire                       done_o
);
  localparam integer BLOCK = `FEEDBACK_BLOCK, CHUNK = `FEEDBACK_CHUNK;
`ifdef CLOC
  localparam integer UNIT = 32;
`else
  localparam integer UNIT = 8;
`endif

  reg [BLOCK-1:0] block_q;
  reg [3:0]       cycle_q;
  assign chunk_o = block_q[BLOCK-1-:CHUNK];
  always @(posedge clk_i) cycle_q <= tweak_i && !done_o ? cycle_q + 4'd1 : 4'd0;

  generate
    if (CHUNK == BLOCK) begin : at_once
      assign done_o = UNIT == 8 || cycle_q[2:0] == steps_i;
      always @(posedge clk_i)
        if (tweak_i) block_q <= {block_q[BLOCK-UNIT-1:0], block_q[BLOCK-1-:UNIT] ^ block_q[BLOCK-UNIT-1-:UNIT]};
        else if (shift_i) block_q <= chunk_i;
    end else begin : by_chunks
      wire [CHUNK-1:0] fed_back;
      always @(posedge clk_i) if (tweak_i || shift_i) block_q <= {block_q[BLOCK-CHUNK-1:0], tweak_i ? fed_back : chunk_i};
      if (UNIT == 32) begin : two_shifts_a_step
        assign done_o   = cycle_q == {steps_i, 1'b1};
        assign fed_back = chunk_o ^ block_q[BLOCK-UNIT-1-:CHUNK];
      end else begin : a_whole_turn_a_step
        localparam integer LAST = BLOCK / CHUNK - 1;
        wire [2:0] unused_steps = steps_i;
        reg  [7:0] sum_q;
        always @(posedge clk_i) if (cycle_q == 0) sum_q <= chunk_o[15:8] ^ chunk_o[7:0];
        assign done_o   = cycle_q == LAST[3:0];
        assign fed_back = {chunk_o[7:0], done_o ? sum_q : block_q[BLOCK-CHUNK-1-:8]};
      end
    end
  endgenerate
endmodule
