// Reads a segment header from W-bit words, then counts the segment off in CCW-bit words.
module lwc_segment #(
  parameter W = 32, CCW = 32
) (
  input  wire         clk_i, rst_i,
  /* verilator lint_off UNUSEDSIGNAL */  // the reserved bits
  input  wire [W-1:0] header_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  wire         header_step_i,
  output wire [1:0]   header_word_o,  // which word of the header is due
  output wire         header_ends_o,  // it is the last
  output reg  [3:0]   type_o,
  output reg  [2:0]   flags_o,        // end of input, end of type, last of the instruction
  input  wire         data_step_i,
  output wire         empty_o,
  output wire         data_ends_o,    // the data word that is due is the last
  output wire [2:0]   size_o          // and holds this many bytes
);
  localparam integer BYTES = CCW / 8, LAST_HEADER_WORD = 32 / W - 1;

  reg  [1:0]  header_word_q;
  reg  [15:0] left_q;
  wire [15:0] length;
  generate
    if (W == 8) begin : length_by_bytes
      assign length = {left_q[7:0], header_i};
    end else begin : length_at_once
      assign length = header_i[15:0];
    end
  endgenerate

  wire under_8 = left_q[15:3] == 0;
  assign header_word_o = header_word_q & LAST_HEADER_WORD[1:0];
  assign header_ends_o = header_word_o == LAST_HEADER_WORD[1:0];
  assign empty_o       = under_8 && left_q[2:0] == 0;
  assign data_ends_o   = under_8 && left_q[2:0] <= BYTES[2:0];
  assign size_o        = data_ends_o ? left_q[2:0] : BYTES[2:0];

  always @(posedge clk_i) begin
    if (rst_i) header_word_q <= 0;
    else if (header_step_i) header_word_q <= header_word_o + 2'd1;
    if (header_step_i && header_word_o == 0) {type_o, flags_o} <= {header_i[W-1-:4], header_i[W-6-:3]};
    if (header_step_i) left_q <= length;
    else if (data_step_i) left_q <= left_q - BYTES[15:0];
  end
endmodule
