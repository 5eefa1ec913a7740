// Constants and word functions of NORX32-4-1, for inclusion in a module.
// Words 8 to 15 of the initial state, first on top, with word size, rounds, lanes and tag size added.
localparam [255:0] INITIAL_WORDS = 256'ha3d8d930_3fa8b72c_ed84eb49_edca4787_335463eb_f994220b_be0bf5c9_d7c49104
                                   ^ {128'd0, 32'd32, 32'd4, 32'd1, 32'd128};

function [31:0] almost_add(input [31:0] x, y);
  almost_add = x ^ y ^ (x & y) << 1;
endfunction

// The four rotations of G, in their order.
function [31:0] rotated(input [31:0] x, input [1:0] which);
  case (which)
    0:       rotated = {x[7:0], x[31:8]};
    1:       rotated = {x[10:0], x[31:11]};
    2:       rotated = {x[15:0], x[31:16]};
    default: rotated = {x[30:0], x[31]};
  endcase
endfunction
