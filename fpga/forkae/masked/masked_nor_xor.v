// y = x ^ nor(a, b) on two shares (bit index = share), by domain-oriented masking. Latency 1; y then holds.
//
// Assumes that a and b are shared independently, that they come from registers through logic that keeps
// to one share, and that random_i is fresh when enable_i is high. Under transitions a probe here sees
// random_i of two cycles, so that wire must serve no gadget that feeds this one.
(* keep_hierarchy *)
module masked_nor_xor (
  input  wire       clk_i, enable_i, random_i,
  input  wire [1:0] x_i, a_i, b_i,
  output wire [1:0] y_o
);
  wire [1:0] not_a = a_i ^ 2'b01;  // inverting one share inverts the value
  wire [1:0] not_b = b_i ^ 2'b01;
  (* keep *) reg [1:0] inner_q, cross_q;  // glitch barrier: must not be retimed
  always @(posedge clk_i)
    if (enable_i) begin
      inner_q <= not_a & not_b ^ x_i;
      cross_q <= not_a & {not_b[0], not_b[1]} ^ {2{random_i}};
    end
  assign y_o = inner_q ^ cross_q;
endmodule
