// ForkSkinny on two shares, with a fork register. A round takes a cycle for each non-linear layer and
// one more; an inverse round two more.
//
// The low half block of random_i feeds the S-boxes. Its top word remasks each word that is loaded, since
// padding and public data may arrive unshared.
`include "forkae_config.vh"

module forkskinny_engine (
  `include "forkskinny_ports.vh"
);
  localparam integer W = `LWC_CCW, BLOCK = `FORKSKINNY_BLOCK_BITS, TWEAKEY = `FORKSKINNY_TWEAKEY;
  localparam integer LAYERS = BLOCK == 128 ? 4 : 2;

  wire idle, reload, save, swap, deliver, steps, round, backward, branch_constant;
  wire [6:0] constant;
  reg  [5:0] phase_q;  // one-hot
  reg  [$clog2(BLOCK/W)-1:0] index_q;

  wire [3:0] layer         = round && !backward ? phase_q[3:0] & ~(4'hf << LAYERS) : 4'd0;
  wire [3:0] inverse_layer = round && backward ? phase_q[4:1] : 4'd0;
  wire draws = |layer || |inverse_layer;
  wire done  = round ? phase_q[backward ? 5 : LAYERS] : !deliver || (shift_i && &index_q);

  assign ready_o        = (idle || deliver) && random_valid_i;
  assign random_ready_o = draws || shift_i;

  forkskinny_sequencer sequencer (
    .clk_i(clk_i), .rst_i(rst_i), .start_i(start_i), .inverse_i(inverse_i), .both_i(both_i), .done_i(done),
    .idle_o(idle), .reload_o(reload), .save_o(save), .swap_o(swap), .deliver_o(deliver), .steps_o(steps),
    .round_o(round), .backward_o(backward), .constant_o(constant), .branch_constant_o(branch_constant)
  );

  always @(posedge clk_i) begin
    if (!round || done) phase_q <= 1;
    else if (!draws || random_valid_i) phase_q <= phase_q << 1;
    if (!deliver) index_q <= 0;
    else if (shift_i) index_q <= index_q + 1'b1;
  end

  wire [2*BLOCK-1:0] block, image, preimage;
  masked_sboxes sboxes (
    .clk_i(clk_i), .layer_i(layer & {4{random_valid_i}}), .inverse_layer_i(inverse_layer & {4{random_valid_i}}),
    .random_i(random_i[BLOCK/2-1:0]), .block_i(block), .image_o(image), .preimage_o(preimage)
  );

  genvar i;
  generate
    for (i = 0; i < 2; i = i + 1) begin : shares
      forkskinny_share #(.FIRST_SHARE(i == 1)) linear (
        .clk_i(clk_i), .tweakey_i(tweakey_i[i*TWEAKEY+:TWEAKEY]), .reload_i(reload), .step_i(steps && done),
        .backward_i(backward), .save_i(save), .swap_i(swap), .shift_i(shift_i),
        .diffuse_i(round && !backward && done), .undiffuse_i(round && backward && phase_q[0]),
        .take_preimage_i(round && backward && done), .constant_i(constant), .branch_constant_i(branch_constant),
        .word_i(word_i[i*W+:W]), .refresh_i(random_i[BLOCK/2+:W]), .word_o(word_o[i*W+:W]),
        .block_o(block[i*BLOCK+:BLOCK]), .image_i(image[i*BLOCK+:BLOCK]), .preimage_i(preimage[i*BLOCK+:BLOCK])
      );
    end
  endgenerate
endmodule
