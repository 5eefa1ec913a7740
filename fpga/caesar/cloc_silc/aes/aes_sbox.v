// The AES S-box on BYTES bytes, as a table that is worked out at elaboration.
module aes_sbox #(
  parameter integer BYTES = 1
) (
  input  wire [8*BYTES-1:0] bytes_i,
  output reg  [8*BYTES-1:0] bytes_o
);
  // One truth table of 256 entries for each output bit. Powers of 3 run up as their inverses run down.
  function [2047:0] truth_tables(input [7:0] offset);
    reg [2047:0] powers;
    reg [7:0] x, inverse, image;
    integer i, j;
    begin
      x = 1;
      for (i = 0; i < 256; i = i + 1) begin
        powers[8*i+:8] = x;
        x = x ^ {x[6:0], 1'b0} ^ (x[7] ? 8'h1b : 8'h00);
      end
      for (i = 0; i < 256; i = i + 1) begin
        x       = i == 255 ? 8'd0 : powers[8*i+:8];
        inverse = i == 255 ? 8'd0 : powers[8*(255-i)+:8];
        image   = offset;
        for (j = 0; j < 5; j = j + 1) image = image ^ (inverse << j | inverse >> 8 - j);
        for (j = 0; j < 8; j = j + 1) truth_tables[256*j+{24'd0, x}] = image[j];
      end
    end
  endfunction
  localparam [2047:0] TABLES = truth_tables(8'h63);

  wire [2047:0] tables = TABLES;
  reg  [255:0] truth;
  integer i, j;
  always @*
    for (j = 0; j < 8; j = j + 1) begin
      truth = tables[256*j+:256];
      for (i = 0; i < BYTES; i = i + 1) bytes_o[8*i+j] = truth[bytes_i[8*i+:8]];
    end
endmodule
