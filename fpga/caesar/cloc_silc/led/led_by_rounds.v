// LED-80 at a round per cycle: 49 cycles a call with the exchange, which adds the last subkey.
`include "feedback_config.vh"

module led_by_rounds (
  `include "block_cipher_ports.vh"
);
  `include "led/led.vh"

  function [63:0] round(input [63:0] added);
    integer column;
    begin
      round = 0;
      for (column = 0; column < 4; column = column + 1)
        round = with_column(round, scrambled(column_of(shift_rows(added), column[1:0])));
    end
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */  // the end of the key's last word
  reg [95:0] key_q;
  /* verilator lint_on UNUSEDSIGNAL */
  reg [63:0] state_q;
  reg [5:0]  constant_q;
  reg [2:0]  round_q;
  reg        busy_q, enciphered_q;

  assign chunk_o = state_q ^ (enciphered_q ? key_q[95:32] : 64'd0);
  assign ready_o = !busy_q;

  always @(posedge clk_i) begin
    if (key_step_i) key_q <= {key_q[63:0], key_i};
    if (busy_q) begin
      state_q <= round(state_q ^ round_addend(key_q[95:16], round_q, constant_q));
      {constant_q, round_q, busy_q} <= {next_constant(constant_q), round_q + 3'd1, constant_q != LAST_CONSTANT};
    end else if (shift_i && end_i) {state_q, constant_q, round_q, busy_q, enciphered_q} <= {chunk_i, FIRST_CONSTANT, 3'd0, {2{call_i}}};
    if (rst_i) busy_q <= 0;
  end
endmodule
