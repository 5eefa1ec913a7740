// The steps of LED-80 as SILC uses it, for inclusion in a module. Blocks run row by row from the top bits.
localparam [63:0] SBOX = 64'hc56b_90ad_3ef8_4712;
localparam [5:0] FIRST_CONSTANT = 6'h01, LAST_CONSTANT = 6'h04;

function [5:0] next_constant(input [5:0] rc);
  next_constant = {rc[4:0], rc[5] ~^ rc[4]};
endfunction

// All that a round adds: its constants, and in every fourth round a half of the zero-filled key.
function [63:0] round_addend(input [79:0] key, input [2:0] round, input [5:0] rc);
  round_addend = {4'h5, 1'b0, rc[5:3], 8'd0, 4'h4, 1'b0, rc[2:0], 8'd0, 4'h2, 1'b0, rc[5:3], 8'd0, 4'h3, 1'b0, rc[2:0], 8'd0}
                 ^ (round == 0 ? key[79:16] : round == 4 ? {key[15:0], 48'd0} : 64'd0);
endfunction

function [63:0] shift_rows(input [63:0] s);
  shift_rows = {s[63:48], s[43:32], s[47:44], s[23:16], s[31:24], s[3:0], s[15:4]};
endfunction

function [15:0] column_of(input [63:0] s, input [1:0] column);
  column_of = {s[{2'd3, ~column, 2'd0}+:4], s[{2'd2, ~column, 2'd0}+:4], s[{2'd1, ~column, 2'd0}+:4], s[{2'd0, ~column, 2'd0}+:4]};
endfunction

function [3:0] doubled(input [3:0] x);
  doubled = {x[2:1], x[0] ^ x[3], x[3]};
endfunction

// The S-boxes, then MixColumnsSerial.
function [15:0] scrambled(input [15:0] column);
  integer i;
  begin
    for (i = 0; i < 16; i = i + 4) scrambled[i+:4] = SBOX[{~column[i+:4], 2'd0}+:4];
    for (i = 0; i < 4; i = i + 1)
      scrambled = {scrambled[11:0], scrambled[11:8] ^ doubled(doubled(scrambled[15:12]) ^ scrambled[7:4] ^ scrambled[3:0])};
  end
endfunction

// Moves every row up by a cell, and brings in a new last column.
function [63:0] with_column(input [63:0] s, input [15:0] column);
  integer i;
  for (i = 0; i < 4; i = i + 1) with_column[16*i+:16] = {s[16*i+:12], column[4*i+:4]};
endfunction
