// Word functions of Ascon, for inclusion in a module.
function [63:0] diffuse(input [63:0] x, input [2:0] which);
  case (which)
    0:       diffuse = x ^ {x[18:0], x[63:19]} ^ {x[27:0], x[63:28]};
    1:       diffuse = x ^ {x[60:0], x[63:61]} ^ {x[38:0], x[63:39]};
    2:       diffuse = x ^ {x[0], x[63:1]} ^ {x[5:0], x[63:6]};
    3:       diffuse = x ^ {x[9:0], x[63:10]} ^ {x[16:0], x[63:17]};
    default: diffuse = x ^ {x[6:0], x[63:7]} ^ {x[40:0], x[63:41]};
  endcase
endfunction

// Turns eight bytes into a word of the state, and back.
function [63:0] ordered(input [63:0] x);
  ordered = `ASCON_LITTLE_ENDIAN ? {x[7:0], x[15:8], x[23:16], x[31:24], x[39:32], x[47:40], x[55:48], x[63:56]} : x;
endfunction
