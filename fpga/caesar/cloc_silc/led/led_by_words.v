// LED-80 on 16 bits at a time: 244 cycles a call with the exchange, which goes by rows and adds the last subkey.
// A round shifts the rows in one cycle, then takes a column through all its other steps in each of four.
`include "feedback_config.vh"

module led_by_words (
  `include "block_cipher_ports.vh"
);
  `include "led/led.vh"

  reg [79:0] key_q;
  reg [63:0] state_q;
  reg [5:0]  constant_q;
  reg [2:0]  round_q;
  reg [1:0]  index_q;
  reg        busy_q, rows_shifted_q, enciphered_q;

  wire [63:0] last_subkey = key_q[79:16];
  wire [15:0] addend = column_of(shift_rows(round_addend(key_q, round_q, constant_q)), index_q);
  assign chunk_o = state_q[63:48] ^ (enciphered_q ? last_subkey[{~index_q, 4'd0}+:16] : 16'd0);
  assign ready_o = !busy_q;

  always @(posedge clk_i) begin
    if (key_step_i) key_q <= {key_q[63:0], key_i};
    if (rows_shifted_q) state_q <= with_column(state_q, scrambled(column_of(state_q, 0) ^ addend));
    else if (busy_q) state_q <= shift_rows(state_q);
    else if (shift_i) state_q <= {state_q[47:0], chunk_i};

    if (rows_shifted_q || shift_i) index_q <= index_q + 2'd1;
    rows_shifted_q <= busy_q && !(&index_q);
    if (busy_q && &index_q) {constant_q, round_q, busy_q} <= {next_constant(constant_q), round_q + 3'd1, constant_q != LAST_CONSTANT};
    if (shift_i && end_i) {constant_q, round_q, index_q, busy_q, enciphered_q} <= {FIRST_CONSTANT, 5'd0, {2{call_i}}};
    if (rst_i) {busy_q, rows_shifted_q} <= 0;
  end
endmodule
