// AES-128 at a round per cycle, with its key schedule alongside: 11 cycles a call with the exchange.
// The state is kept before its round key is added, and that key is zero while a block is merely held.
`include "feedback_config.vh"

module aes_by_rounds (
  `include "block_cipher_ports.vh"
);
  `include "aes/aes.vh"

  function [127:0] mix_columns(input [127:0] state);
    reg [7:0] a, b, c, d;
    integer i;
    for (i = 0; i < 128; i = i + 32) begin
      {a, b, c, d} = state[i+:32];
      mix_columns[i+:32] = {mixed_byte(a, b, c, d), mixed_byte(b, c, d, a), mixed_byte(c, d, a, b), mixed_byte(d, a, b, c)};
    end
  endfunction

  reg [127:0] key_q, round_key_q, state_q;
  reg [7:0]   constant_q;
  reg         busy_q;

  wire [127:0] substituted;
  wire [31:0]  key_substituted;
  aes_sbox state_sboxes[15:0] (.byte_i(chunk_o), .byte_o(substituted));
  aes_sbox key_sboxes[3:0] (.byte_i({round_key_q[23:0], round_key_q[31:24]}), .byte_o(key_substituted));

  wire [31:0] w0 = round_key_q[127:96] ^ key_substituted ^ {constant_q, 24'd0};
  wire [31:0] w1 = w0 ^ round_key_q[95:64], w2 = w1 ^ round_key_q[63:32], w3 = w2 ^ round_key_q[31:0];
  wire last_round = constant_q == 8'h36;
  assign chunk_o = state_q ^ round_key_q;
  assign ready_o = !busy_q;

  always @(posedge clk_i) begin
    if (key_step_i) key_q <= {key_q[95:0], key_i};
    if (busy_q) begin
      state_q <= last_round ? shift_rows(substituted) : mix_columns(shift_rows(substituted));
      {round_key_q, constant_q, busy_q} <= {w0, w1, w2, w3, doubled(constant_q), !last_round};
    end else if (shift_i && end_i) {state_q, round_key_q, constant_q, busy_q} <= {chunk_i, call_i ? key_q : 128'd0, 8'h01, call_i};
    if (rst_i) busy_q <= 0;
  end
endmodule
