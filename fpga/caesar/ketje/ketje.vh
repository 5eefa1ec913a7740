// The constants of Keccak-p[400], for inclusion in a module. Lane (x, y) has index x + 5y.
//
// Both engines keep the state untwisted, so lane i of Ketje's state lies at twisted(i).
localparam [99:0] RHO = 100'h01ecb_4c674_3ab97_9df58_22d8e;
localparam [191:0] ROUND_CONSTANTS = 192'h008a_0088_8009_000a_808b_008b_8089_8003_8002_0080_800a_000a;

function [3:0] rho(input integer lane);
  rho = RHO[99-4*lane-:4];
endfunction

function integer moved_to(input integer lane);  // by pi
  moved_to = lane / 5 + 5 * ((2 * (lane % 5) + 3 * (lane / 5)) % 5);
endfunction

function integer twisted(input integer lane);  // the inverse of pi
  twisted = (lane % 5 + 3 * (lane / 5)) % 5 + 5 * (lane % 5);
endfunction

function [15:0] round_constant(input [3:0] rounds_after);
  round_constant = ROUND_CONSTANTS[16*rounds_after+:16];
endfunction

function [15:0] rotated(input [15:0] lane, input [3:0] turn);
  integer stage;
  begin
    rotated = lane;
    for (stage = 0; stage < 4; stage = stage + 1)
      if (turn[stage]) rotated = rotated << (1 << stage) | rotated >> 16 - (1 << stage);
  end
endfunction
