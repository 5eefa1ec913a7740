// Keccak-p[400] at a round per cycle. A block is added in the cycle of its first round.
`include "lwc_config.vh"

module ketje_engine (
  `include "ketje_ports.vh"
);
  `include "ketje.vh"

  function [399:0] untwisted(input [399:0] state);
    integer i;
    for (i = 0; i < 25; i = i + 1) untwisted[16*twisted(i)+:16] = state[16*i+:16];
  endfunction

  function [399:0] round(input [399:0] a, input [15:0] constant);
    reg [399:0] b;
    reg [79:0] parity, plane;
    integer i;
    begin
      parity = a[0+:80] ^ a[80+:80] ^ a[160+:80] ^ a[240+:80] ^ a[320+:80];
      for (i = 0; i < 5; i = i + 1) plane[16*i+:16] = parity[16*((i+4)%5)+:16] ^ rotated(parity[16*((i+1)%5)+:16], 1);
      for (i = 0; i < 25; i = i + 1) b[16*moved_to(i)+:16] = rotated(a[16*i+:16] ^ plane[16*(i%5)+:16], rho(i));
      for (i = 0; i < 5; i = i + 1) begin
        plane = b[80*i+:80];
        round[80*i+:80] = plane ^ ~{plane[15:0], plane[79:16]} & {plane[31:0], plane[79:32]};
      end
      round[15:0] = round[15:0] ^ constant;
    end
  endfunction

  reg [399:0] state_q;
  reg [127:0] key_q;
  reg [95:0]  nonce_q;
  reg [3:0]   left_q;  // rounds
  wire [2:0]  unused_index = index_i;

  assign ready_o  = left_q == 0;
  assign stream_o = {state_q[16*twisted(1)+:16], state_q[15:0]};
  wire [3:0]  rounds_after = ready_o ? rounds_i : left_q - 4'd1;
  wire [35:0] added        = ready_o ? {trailer_i, data_i} : 36'd0;

  always @(posedge clk_i) begin
    if (key_step_i) key_q <= {key_i, key_q[127:32]};
    if (step_i && nonce_i) nonce_q <= {data_i, nonce_q[95:32]};
    if (start_i && nonce_i) begin
      state_q <= untwisted({8'h80, 112'd0, 8'h01, data_i, nonce_q, 8'h01, key_q, 8'h12});
      left_q  <= rounds_i + 4'd1;
    end else if (start_i || !ready_o) begin
      state_q <= round(state_q ^ untwisted({364'd0, added}), round_constant(rounds_after));
      left_q  <= rounds_after;
    end
    if (rst_i) left_q <= 0;
  end
endmodule
