// Arithmetic of AES, for inclusion in a module.
function [7:0] doubled(input [7:0] x);
  doubled = {x[6:0], 1'b0} ^ (x[7] ? 8'h1b : 8'h00);
endfunction

// The byte of MixColumns in the row of a; the others follow it down the column and round.
function [7:0] mixed_byte(input [7:0] a, b, c, d);
  mixed_byte = doubled(a ^ b) ^ b ^ c ^ d;
endfunction

function [127:0] shift_rows(input [127:0] state);
  integer i;
  for (i = 0; i < 16; i = i + 1) shift_rows[127-8*i-:8] = state[127-8*((i+4*(i%4))%16)-:8];
endfunction
