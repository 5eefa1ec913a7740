// AES-128 on 16 bits at a time, with its key schedule alongside: 88 cycles a call with the exchange.
//
// A pass of eight cycles runs the MixColumns of the round before, the key addition and SubBytes on the words
// as they leave the state. Its last cycle also shifts the rows. The exchange adds the last round key.
`include "feedback_config.vh"

module aes_by_words (
  `include "block_cipher_ports.vh"
);
  `include "aes/aes.vh"

  reg [127:0] key_q, round_key_q, state_q;
  reg [15:0]  left_q;  // the word that left last
  reg [7:0]   constant_q;
  reg [2:0]   index_q;
  reg         busy_q, first_q, enciphered_q;

  wire [15:0] head = state_q[127:112];
  wire [15:0] rest = index_q[0] ? left_q : state_q[111:96];  // of the same column
  wire [15:0] mixed = {mixed_byte(head[15:8], head[7:0], rest[15:8], rest[7:0]),
                       mixed_byte(head[7:0], rest[15:8], rest[7:0], head[15:8])};

  // Words 0 and 1 of a round key draw on the last column of the key before, turned by a byte.
  wire [15:0] turned = {round_key_q[23:16], index_q[0] ? round_key_q[47:40] : round_key_q[15:8]};
  wire [15:0] substituted, key_substituted;
  wire [15:0] carry = index_q[2:1] != 0 ? round_key_q[31:16] : key_substituted ^ {index_q[0] ? 8'd0 : constant_q, 8'd0};
  wire [15:0] key_word = first_q ? key_q[127:112] : round_key_q[127:112] ^ carry;

  assign chunk_o = (busy_q && !first_q ? mixed : head) ^ (enciphered_q ? key_word : 16'd0);
  assign ready_o = !busy_q;
  aes_sbox state_sboxes[1:0] (.byte_i(chunk_o), .byte_o(substituted));
  aes_sbox key_sboxes[1:0] (.byte_i(turned), .byte_o(key_substituted));

  wire [127:0] shifted = {state_q[111:0], busy_q ? substituted : chunk_i};
  wire pass_ends = busy_q && &index_q;
  always @(posedge clk_i) begin
    if (key_step_i || first_q) key_q <= {key_q[111:0], first_q ? key_q[127:112] : key_i};
    if (busy_q || shift_i) begin
      state_q <= pass_ends ? shift_rows(shifted) : shifted;
      {round_key_q, left_q, index_q} <= {round_key_q[111:0], key_word, head, index_q + 3'd1};
    end
    if (pass_ends) {first_q, constant_q, busy_q} <= {1'b0, first_q ? 8'h01 : doubled(constant_q), first_q || constant_q != 8'h1b};
    if (shift_i && end_i) {index_q, busy_q, first_q, enciphered_q} <= {3'd0, {3{call_i}}};
    if (rst_i) {busy_q, first_q} <= 0;
  end
endmodule
