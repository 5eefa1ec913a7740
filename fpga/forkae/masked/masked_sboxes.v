// The S-box and its inverse on all 16 cells of a two-share block, a non-linear layer per step.
//
// The block must hold steady and be uniformly shared. Each gate is a bijection on the shares, so the
// sharing stays uniform, and the two inputs of every gate are independent. Layer k of cell j draws on the
// random wires of cell j + k, which keeps a gadget's wire apart from those of the gadgets that feed it.
`include "forkae_config.vh"

module masked_sboxes (
  input  wire                                clk_i,
  input  wire [3:0]                          layer_i, inverse_layer_i,  // one-hot; S4 has two layers forwards
  input  wire [`FORKSKINNY_BLOCK_BITS/2-1:0] random_i,
  input  wire [2*`FORKSKINNY_BLOCK_BITS-1:0] block_i,
  output wire [2*`FORKSKINNY_BLOCK_BITS-1:0] image_o, preimage_o
);
  localparam integer BLOCK = `FORKSKINNY_BLOCK_BITS, CELL = BLOCK / 16, WIRES = CELL / 2;

`define GATE(name, layers, layer, slot, out, x, a, b) \
  masked_nor_xor name ( \
    .clk_i(clk_i), .enable_i(layers[layer]), .random_i(random_i[(j+layer)%16*WIRES+slot]), \
    .x_i(x), .a_i(a), .b_i(b), .y_o(out));

  genvar j, i;
  generate
    for (j = 0; j < 16; j = j + 1) begin : cells
      wire [1:0] v[0:CELL-1], y[0:CELL-1], x[0:CELL-1];  // the cell, its image and its preimage
      for (i = 0; i < CELL; i = i + 1) begin : bits
        assign v[i] = {block_i[BLOCK+j*CELL+i], block_i[j*CELL+i]};
        assign {image_o[BLOCK+j*CELL+i], image_o[j*CELL+i]} = y[i];
        assign {preimage_o[BLOCK+j*CELL+i], preimage_o[j*CELL+i]} = x[i];
      end
      if (CELL == 8) begin : s8
        `GATE(y6, layer_i, 0, 0, y[6], v[4], v[7], v[6])
        `GATE(y5, layer_i, 0, 1, y[5], v[0], v[3], v[2])
        `GATE(y2, layer_i, 0, 2, y[2], v[6], v[2], v[1])
        `GATE(y7, layer_i, 1, 0, y[7], v[5], y[6], y[5])
        `GATE(y3, layer_i, 1, 1, y[3], v[1], y[5], v[3])
        `GATE(y1, layer_i, 2, 0, y[1], v[7], y[2], y[7])
        `GATE(y4, layer_i, 2, 1, y[4], v[3], y[7], y[6])
        `GATE(y0, layer_i, 3, 0, y[0], v[2], y[3], y[1])

        `GATE(x2, inverse_layer_i, 0, 0, x[2], v[0], v[3], v[1])
        `GATE(x3, inverse_layer_i, 0, 1, x[3], v[4], v[7], v[6])
        `GATE(x7, inverse_layer_i, 0, 2, x[7], v[1], v[2], v[7])
        `GATE(x5, inverse_layer_i, 0, 3, x[5], v[7], v[6], v[5])
        `GATE(x1, inverse_layer_i, 1, 0, x[1], v[3], v[5], x[3])
        `GATE(x0, inverse_layer_i, 1, 1, x[0], v[5], x[3], x[2])
        `GATE(x6, inverse_layer_i, 2, 0, x[6], v[2], x[2], x[1])
        `GATE(x4, inverse_layer_i, 3, 0, x[4], v[6], x[7], x[6])
      end else begin : s4
        wire [1:0] unused_layers = layer_i[3:2];
        `GATE(y3, layer_i, 0, 0, y[3], v[0], v[3], v[2])
        `GATE(y2, layer_i, 0, 1, y[2], v[3], v[2], v[1])
        `GATE(y1, layer_i, 1, 0, y[1], v[2], v[1], y[3])
        `GATE(y0, layer_i, 1, 1, y[0], v[1], y[3], y[2])

        `GATE(x1, inverse_layer_i, 0, 0, x[1], v[0], v[3], v[2])
        `GATE(x2, inverse_layer_i, 1, 0, x[2], v[1], x[1], v[3])
        `GATE(x3, inverse_layer_i, 2, 0, x[3], v[2], x[2], x[1])
        `GATE(x0, inverse_layer_i, 3, 0, x[0], v[3], x[3], x[2])
      end
    end
  endgenerate
`undef GATE
endmodule
