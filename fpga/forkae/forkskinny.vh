// The steps of ForkSkinny, for inclusion in a module. Cell 0 of a block is in its top bits.
/* verilator lint_off UNUSEDPARAM */
/* verilator lint_off UNUSEDSIGNAL */
localparam integer BLOCK = `FORKSKINNY_BLOCK_BITS, CELL = BLOCK / 16, ROW = BLOCK / 4;
localparam integer ARRAYS = (`FORKSKINNY_TWEAKEY_BITS + BLOCK - 1) / BLOCK, TWEAKEY = ARRAYS * BLOCK;
localparam integer TRUNK = BLOCK == 64 ? 17 : ARRAYS == 2 ? 21 : 25, BRANCH = TRUNK + 6;  // rounds
localparam [63:0] PERMUTATION = 64'h9f8d_aecb_0123_4567;  // new cell j of a tweakey array is old cell digit j
localparam [127:0] BRANCH_CELLS = CELL == 8 ? 128'h01020408_10204182_050a1428_51a24488 : {64'h1249_36da_5b7f_ec81, 64'd0};
localparam [BLOCK-1:0] BRANCH_CONSTANT = BRANCH_CELLS[127-:BLOCK];
localparam [6:0] FIRST_CONSTANT = 7'h01;

function integer permuted_from(input integer position);
  permuted_from = {28'd0, PERMUTATION[63-4*position-:4]};
endfunction

function [6:0] next_constant(input [6:0] rc);
  next_constant = {rc[5:0], rc[6] ~^ rc[5]};
endfunction

function [6:0] previous_constant(input [6:0] rc);
  previous_constant = {rc[0] ~^ rc[6], rc[6:1]};
endfunction

function [6:0] later_constant(input [6:0] rc, input integer rounds);
  integer round;
  begin
    later_constant = rc;
    for (round = 0; round < rounds; round = round + 1) later_constant = next_constant(later_constant);
  end
endfunction

function [BLOCK-1:0] round_key(input [TWEAKEY-1:0] arrays);
  integer k;
  begin
    round_key = 0;
    for (k = 1; k <= ARRAYS; k = k + 1) round_key[BLOCK-1-:2*ROW] = round_key[BLOCK-1-:2*ROW] ^ arrays[k*BLOCK-1-:2*ROW];
  end
endfunction

function [BLOCK-1:0] constant_block(input [6:0] rc);
  begin
    constant_block = 0;
    constant_block[15*CELL+:4] = rc[3:0];
    constant_block[13*CELL+:4] = 4'd2;
    constant_block[11*CELL+:3] = rc[6:4];
    constant_block[7*CELL+:4]  = 4'd2;
  end
endfunction

// TK2's LFSR and TK3's are each other's inverse; TK1 has none. Arrays count from 0.
function [CELL-1:0] lfsr(input [CELL-1:0] x, input integer array, input backward);
  if (array == 0) lfsr = x;
  else if ((array == 1) != backward) lfsr = {x[CELL-2:0], x[CELL-1] ^ x[CELL==8 ? 5 : 2]};
  else lfsr = {x[0] ^ x[CELL==8 ? 6 : 3], x[CELL-1:1]};
endfunction

function [CELL-1:0] sbox(input [CELL-1:0] value);
  reg [7:0] x, y;
  begin
    {x, y} = 0;
    x[CELL-1:0] = value;
    if (CELL == 8) begin
      y[6] = x[4] ^ ~(x[7] | x[6]);  y[5] = x[0] ^ ~(x[3] | x[2]);  y[2] = x[6] ^ ~(x[2] | x[1]);
      y[7] = x[5] ^ ~(y[6] | y[5]);  y[3] = x[1] ^ ~(y[5] | x[3]);
      y[1] = x[7] ^ ~(y[2] | y[7]);  y[4] = x[3] ^ ~(y[7] | y[6]);
      y[0] = x[2] ^ ~(y[3] | y[1]);
    end else begin
      y[3] = x[0] ^ ~(x[3] | x[2]);  y[2] = x[3] ^ ~(x[2] | x[1]);
      y[1] = x[2] ^ ~(x[1] | y[3]);  y[0] = x[1] ^ ~(y[3] | y[2]);
    end
    sbox = y[CELL-1:0];
  end
endfunction

function [CELL-1:0] inverse_sbox(input [CELL-1:0] value);
  reg [7:0] x, y;
  begin
    {x, y} = 0;
    y[CELL-1:0] = value;
    if (CELL == 8) begin
      x[2] = y[0] ^ ~(y[3] | y[1]);  x[3] = y[4] ^ ~(y[7] | y[6]);
      x[7] = y[1] ^ ~(y[2] | y[7]);  x[5] = y[7] ^ ~(y[6] | y[5]);
      x[1] = y[3] ^ ~(y[5] | x[3]);  x[0] = y[5] ^ ~(x[3] | x[2]);
      x[6] = y[2] ^ ~(x[2] | x[1]);
      x[4] = y[6] ^ ~(x[7] | x[6]);
    end else begin
      x[1] = y[0] ^ ~(y[3] | y[2]);
      x[2] = y[1] ^ ~(x[1] | y[3]);
      x[3] = y[2] ^ ~(x[2] | x[1]);
      x[0] = y[3] ^ ~(x[3] | x[2]);
    end
    inverse_sbox = x[CELL-1:0];
  end
endfunction

// ShiftRows, then MixColumns.
function [BLOCK-1:0] diffuse(input [BLOCK-1:0] block);
  reg [ROW-1:0] a, b, c, d;
  begin
    {a, b, c, d} = block;
    b = b >> CELL | b << 3 * CELL;
    c = c >> 2 * CELL | c << 2 * CELL;
    d = d >> 3 * CELL | d << CELL;
    diffuse = {a ^ c ^ d, a, b ^ c, a ^ c};
  end
endfunction

function [BLOCK-1:0] inverse_diffuse(input [BLOCK-1:0] block);
  reg [ROW-1:0] a, b, c, d;
  begin
    {a, b, c, d} = block;
    {a, b, c, d} = {b, b ^ c ^ d, b ^ d, a ^ d};
    inverse_diffuse = {a, b << CELL | b >> 3 * CELL, c << 2 * CELL | c >> 2 * CELL, d << 3 * CELL | d >> CELL};
  end
endfunction
/* verilator lint_on UNUSEDSIGNAL */
/* verilator lint_on UNUSEDPARAM */
