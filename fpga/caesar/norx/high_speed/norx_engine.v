// NORX at a round per cycle on all 512 bits. The rate turns by a word with each step, so that a block
// takes twelve cycles on the bus and four of rounds.
`include "aead_port.vh"

module norx_engine (
  `include "norx_ports.vh"
);
  `include "norx.vh"

  // G on the four columns, or on the four diagonals. Word 0 is on top.
  function [511:0] half_round(input [511:0] s, input integer slant);
    reg [31:0] a, b, c, d;
    integer i, pass;
    for (i = 0; i < 4; i = i + 1) begin
      a = s[511-32*i-:32];
      b = s[383-32*((i+slant)%4)-:32];
      c = s[255-32*((i+2*slant)%4)-:32];
      d = s[127-32*((i+3*slant)%4)-:32];
      for (pass = 0; pass < 2; pass = pass + 1) begin
        a = almost_add(a, b);
        d = rotated(d ^ a, {pass[0], 1'b0});
        c = almost_add(c, d);
        b = rotated(b ^ c, {pass[0], 1'b1});
      end
      half_round[511-32*i-:32]                 = a;
      half_round[383-32*((i+slant)%4)-:32]     = b;
      half_round[255-32*((i+2*slant)%4)-:32]   = c;
      half_round[127-32*((i+3*slant)%4)-:32]   = d;
    end
  endfunction

  reg [383:0] rate_q;
  reg [127:0] capacity_q, key_q;
  reg [2:0]   left_q;  // rounds

  wire [1:0] unused_index = index_i[3:2];
  assign ready_o  = left_q == 0;
  assign stream_o = phase_i == `PHASE_TAG ? capacity_q[{~index_i[1:0], 5'd0}+:32] : rate_q[383-:32];

  always @(posedge clk_i) begin
    if (key_step_i) key_q <= {key_q[95:0], key_i};
    if (!ready_o) {rate_q, capacity_q} <= half_round(half_round({rate_q, capacity_q}, 0), 1);
    else if (initialise_i) {rate_q, capacity_q} <= {rate_q[127:0], key_q, INITIAL_WORDS};
    else begin
      if (step_i) rate_q <= {rate_q[351:0], phase_i == `PHASE_NONCE ? data_i : data_i ^ rate_q[383-:32]};
      capacity_q <= capacity_q ^ (add_key_i ? key_q : {124'd0, domain_i & {4{permute_i}}});
    end
    left_q <= rst_i ? 3'd0 : permute_i ? 3'd4 : left_q - {2'd0, !ready_o};
  end
endmodule
