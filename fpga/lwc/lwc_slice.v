// One CCW-bit slice of a W-bit word; slice 0 is the top one.
module lwc_slice #(
  parameter W = 32, CCW = 32
) (
  input  wire [W-1:0]   word_i,
  input  wire [1:0]     index_i,
  output reg  [CCW-1:0] slice_o
);
  integer i;
  always @* begin
    slice_o = word_i[W-1-:CCW];
    for (i = 1; i < W / CCW; i = i + 1) if (index_i == i[1:0]) slice_o = word_i[W-1-i*CCW-:CCW];
  end
endmodule
