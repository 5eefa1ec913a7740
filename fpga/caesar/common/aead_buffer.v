// Gathers bus words into a chunk, exchanges it for the answer in one cycle, and shifts that out.
// Both happen while the cipher runs, so a chunk of n words costs time only if that takes under 2n cycles.
`include "lwc_config.vh"

module aead_buffer #(
  parameter integer BITS = 128
) (
  input  wire                  clk_i, rst_i,
  input  wire                  open_i,  // low while a tag is still to be written
  input  wire [`LWC_CCW-1:0]   word_i,
  input  wire [`LWC_CCW/8-1:0] word_bytes_i,
  input  wire [4:0]            word_marks_i,
  input  wire                  word_ends_i, word_valid_i,
  output wire                  word_ready_o,
  output reg  [BITS-1:0]       chunk_o,  // its top word is also the word going out
  output reg  [BITS/8-1:0]     bytes_o,
  output reg  [4:0]            marks_o,  // those of the last word
  output reg                   ends_o,
  output wire                  full_o, room_o,
  input  wire                  take_i, write_i,
  input  wire [BITS-1:0]       answer_i,
  input  wire [BITS/8-1:0]     answer_bytes_i,
  input  wire                  answer_ends_i,
  output wire                  word_valid_o, word_ends_o,
  input  wire                  word_ready_i
);
  localparam integer W = `LWC_CCW, BYTES = BITS / 8;
  localparam [1:0] FILLING = 0, ALIGNING = 1, FULL = 2, DRAINING = 3;

  reg [1:0] state_q;
  reg [$clog2(BITS/W)-1:0] count_q;

  wire fills   = word_valid_i && word_ready_o;
  wire drains  = word_valid_o && word_ready_i;
  wire drained = !bytes_o[BYTES-1-W/8];
  assign word_ready_o = state_q == FILLING && open_i;
  assign word_valid_o = state_q == DRAINING;
  assign word_ends_o  = ends_o && drained;
  assign full_o       = state_q == FULL;
  assign room_o       = !word_valid_o;

  always @(posedge clk_i) begin
    if (write_i) {chunk_o, bytes_o, ends_o} <= {answer_i, answer_bytes_i, answer_ends_i};
    else if (fills || drains || state_q == ALIGNING)
      {chunk_o, bytes_o} <= {chunk_o[BITS-W-1:0], word_i & {W{fills}}, bytes_o[BYTES-W/8-1:0], word_bytes_i & {W / 8{fills}}};
    if (fills) {marks_o, ends_o} <= {word_marks_i, word_ends_i};

    if (fills || state_q == ALIGNING) begin
      count_q <= count_q + 1'b1;
      if (&count_q) state_q <= FULL;
      else if (word_ends_i) state_q <= ALIGNING;
    end
    if (take_i || (drains && drained)) state_q <= FILLING;
    if (write_i) state_q <= DRAINING;
    if (rst_i) {state_q, count_q} <= 0;
  end
endmodule
