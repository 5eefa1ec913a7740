// Reverses the order of bytes: the bus is big-endian, and several ciphers are not.
module byte_swap #(
  parameter integer BITS = 32
) (
  input  wire [BITS-1:0] word_i,
  output reg  [BITS-1:0] word_o
);
  integer i;
  always @* for (i = 0; i < BITS; i = i + 8) word_o[i+:8] = word_i[BITS-1-i-:8];
endmodule
