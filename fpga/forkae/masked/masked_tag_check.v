// Finds whether every word of a two-share difference was zero, and unmasks nothing but that one bit.
//
// A tree of masked ORs reduces a word, a level per step, and a last gadget adds it to the running result.
`include "lwc_config.vh"

(* keep_hierarchy *)
module masked_tag_check (
  input  wire                  clk_i, clear_i,
  input  wire [2*`LWC_CCW-1:0] difference_i,
  input  wire                  valid_i,
  output wire                  ready_o,
  input  wire [`LWC_CCW-1:0]   random_i,
  input  wire                  random_valid_i,
  output wire                  random_ready_o,
  input  wire                  verdict_due_i,
  output reg                   verdict_valid_o,
  output wire                  authentic_o
);
  localparam integer W = `LWC_CCW, LEVELS = $clog2(W);

  reg [LEVELS+1:0] phase_q;  // one-hot, or zero when ready
  (* keep *) reg [2*W-1:0] difference_q;  // glitch barrier between the data path and the tree
  (* keep *) reg [1:0] wrong_q;
  (* keep *) reg [1:0] revealed_q;  // zero until the verdict, so that running results never meet

  assign ready_o        = phase_q == 0;
  assign random_ready_o = |phase_q[LEVELS:0];
  assign authentic_o    = ~^revealed_q;

  wire [1:0] node[1:2*W-1];  // a heap: node i is the OR of nodes 2i and 2i + 1
  genvar i;
  generate
    for (i = 0; i < W; i = i + 1) begin : leaves
      assign node[W+i] = {difference_q[W+i], difference_q[i]};
    end
    for (i = 1; i < W; i = i + 1) begin : tree
      masked_nor_xor any (
        .clk_i(clk_i), .enable_i(phase_q[LEVELS-$clog2(i+1)] && random_valid_i), .random_i(random_i[i]),
        .x_i(2'b01), .a_i(node[2*i]), .b_i(node[2*i+1]), .y_o(node[i])
      );
    end
  endgenerate

  // This gadget feeds itself. Without a second mask, a transition on wrong_q would strip the first.
  wire [1:0] wrong;
  masked_nor_xor running (
    .clk_i(clk_i), .enable_i(phase_q[LEVELS] && random_valid_i), .random_i(random_i[0]),
    .x_i({2{random_i[W-1]}} ^ 2'b01), .a_i(wrong_q), .b_i(node[1]), .y_o(wrong)
  );

  wire reveals = verdict_due_i && ready_o;
  always @(posedge clk_i) begin
    if (valid_i) {phase_q, difference_q} <= {{LEVELS + 1{1'b0}}, 1'b1, difference_i};
    else if (!random_ready_o || random_valid_i) phase_q <= phase_q << 1;
    if (phase_q[LEVELS+1]) wrong_q <= wrong;
    if (clear_i) {phase_q, wrong_q} <= 0;
    {verdict_valid_o, revealed_q} <= reveals ? {1'b1, wrong_q} : 3'd0;
  end
endmodule
