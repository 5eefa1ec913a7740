// The AES S-box. It inverts in the tower field GF(16)[y] / (y^2 + y + 10), where GF(16) is modulo x^4 + x + 1.
module aes_sbox (
  input  wire [7:0] byte_i,
  output wire [7:0] byte_o
);
  // Byte i of a matrix is the image of bit i. The first holds the powers of 0x50, a root of the AES polynomial
  // in the tower field. The second is its inverse, followed by the linear part of the S-box.
  localparam [63:0] INTO_TOWER = 64'hd3_42_93_48_28_27_50_01, OUT_OF_TOWER = 64'h05_6c_65_52_9d_ad_ab_1f;
  localparam [63:0] INVERSES = 64'h834a5c2f67bde910;

  function [7:0] mapped(input [63:0] m, input [7:0] x);
    mapped = m[0+:8] & {8{x[0]}} ^ m[8+:8] & {8{x[1]}} ^ m[16+:8] & {8{x[2]}} ^ m[24+:8] & {8{x[3]}}
             ^ m[32+:8] & {8{x[4]}} ^ m[40+:8] & {8{x[5]}} ^ m[48+:8] & {8{x[6]}} ^ m[56+:8] & {8{x[7]}};
  endfunction

  function [3:0] product(input [3:0] a, b);
    reg [6:0] p;
    begin
      p = {3'd0, a & {4{b[0]}}} ^ {2'd0, a & {4{b[1]}}, 1'd0} ^ {1'd0, a & {4{b[2]}}, 2'd0} ^ {a & {4{b[3]}}, 3'd0};
      product = p[3:0] ^ {1'b0, p[6:4]} ^ {p[6:4], 1'b0};
    end
  endfunction

  function [7:0] substituted(input [7:0] x);
    reg [3:0] high, low, norm, inverse;
    begin
      {high, low} = mapped(INTO_TOWER, x);
      norm        = product(product(high, high), 4'd10) ^ product(high ^ low, low);
      inverse     = INVERSES[4*norm+:4];
      substituted = mapped(OUT_OF_TOWER, {product(high, inverse), product(high ^ low, inverse)}) ^ 8'h63;
    end
  endfunction

  assign byte_o = substituted(byte_i);
endmodule
