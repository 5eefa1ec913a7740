// The tweakey ROUNDS rounds later; ROUNDS = -1 undoes a round.
//
// The schedule is linear, so any distance is wiring and one layer of XORs, worked out at elaboration.
`include "forkae_config.vh"

module forkskinny_leap #(
  parameter integer ROUNDS = 1
) (
  input  wire [`FORKSKINNY_TWEAKEY-1:0] tweakey_i,
  output reg  [`FORKSKINNY_TWEAKEY-1:0] tweakey_o
);
  `include "forkskinny.vh"
  localparam [0:0] BACKWARD = ROUNDS < 0;
  localparam integer HALF = BLOCK / 2, DIAGONALS = 2 * CELL - 1;

  // Digit j is the cell that arrives at position j.
  function [63:0] sources_after(input integer rounds);
    integer position, round, source;
    for (position = 0; position < 16; position = position + 1) begin
      source = position;
      for (round = 0; round < rounds; round = round + 1) source = permuted_from(source);
      sources_after[4*position+:4] = source[3:0];
    end
  endfunction

  // A cell is stepped whenever it enters the top half, so the cells of a half share one matrix. Word d of
  // the result marks the bits that take in the bit CELL - 1 - d places above them.
  function [DIAGONALS*TWEAKEY-1:0] diagonals_after(input integer rounds);
    integer half, steps, step, from, to;
    reg [CELL-1:0] image;
    reg [DIAGONALS*CELL-1:0] marks;
    for (half = 0; half < 2 * ARRAYS; half = half + 1) begin
      steps = BACKWARD ? half % 2 : (rounds + 1 - half % 2) / 2;
      marks = 0;
      for (from = 0; from < CELL; from = from + 1) begin
        image = 1 << from;
        for (step = 0; step < steps; step = step + 1) image = lfsr(image, half / 2, BACKWARD);
        for (to = 0; to < CELL; to = to + 1) marks[(CELL-1+to-from)*CELL+to] = image[to];
      end
      for (step = 0; step < DIAGONALS; step = step + 1)
        diagonals_after[(step+1)*TWEAKEY-1-half*HALF-:HALF] = {8{marks[step*CELL+:CELL]}};
    end
  endfunction

  localparam [63:0] SOURCES = sources_after((ROUNDS + 16) % 16);
  localparam [DIAGONALS*TWEAKEY-1:0] MARKS = diagonals_after(ROUNDS);

  wire [DIAGONALS*TWEAKEY-1:0] marks = MARKS;
  reg  [TWEAKEY-1:0] moved, sum;
  integer i;
  always @* begin
    for (i = 0; i < 16 * ARRAYS; i = i + 1)
      moved[TWEAKEY-1-i*CELL-:CELL] = tweakey_i[TWEAKEY-1-i/16*BLOCK-SOURCES[i%16*4+:4]*CELL-:CELL];
    sum = moved & marks[(CELL-1)*TWEAKEY+:TWEAKEY];
    for (i = 1; i < CELL; i = i + 1)
      sum = sum ^ (moved << i & marks[(CELL-1+i)*TWEAKEY+:TWEAKEY]) ^ (moved >> i & marks[(CELL-1-i)*TWEAKEY+:TWEAKEY]);
    tweakey_o = sum;
  end
endmodule
