// A two-share toy on an 8-bit LWC bus, for one byte of message and no AD. With the key bytes a and b,
// the ciphertext is message ^ nonce, and the tag is nonce ^ (a & b), from a domain-oriented AND.
module masked_and #(
  parameter REGISTERED = 1, XOR_INSIDE = 1
) (
  input  wire       clk,
  input  wire [7:0] a, b_own, b_other, addend, fresh,
  output wire [7:0] y
);
  wire [7:0] inner_d = (a & b_own) ^ (XOR_INSIDE ? addend : 8'h00);
  wire [7:0] cross_d = (a & b_other) ^ fresh;
  reg  [7:0] inner_q, cross_q;
  always @(posedge clk) {inner_q, cross_q} <= {inner_d, cross_d};
  wire [7:0] joined = REGISTERED ? inner_q ^ cross_q : inner_d ^ cross_d;  // shares meet
  assign y = joined ^ (XOR_INSIDE ? 8'h00 : addend);
endmodule

module LWC_SCA #(
  parameter REGISTERED = 1, XOR_INSIDE = 1
) (
  input  wire        clk, rst,
  input  wire [15:0] pdi_data, sdi_data,
  input  wire        pdi_valid, sdi_valid, do_ready, rdi_valid,
  input  wire [7:0]  rdi_data,
  output wire        pdi_ready, sdi_ready, do_valid, do_last, rdi_ready,
  output reg  [15:0] do_data
);
  localparam KEY_A = 5, KEY_B = 6, NONCE = 13, MESSAGE = 22, MIX = 23, TEXT_HEADER = 26, STATUS = 36;
  reg [5:0] step;
  reg [15:0] key_a, key_b, nonce, message, a, b;
  reg [7:0] fresh;
  wire [15:0] tag;

  assign sdi_ready = step <= KEY_B;
  assign pdi_ready = step > KEY_B && step <= MESSAGE;
  assign rdi_ready = step == MIX;
  assign do_valid = step >= TEXT_HEADER && step <= STATUS;
  assign do_last = step == STATUS;
  wire moves = sdi_ready ? sdi_valid : pdi_ready ? pdi_valid : rdi_ready ? rdi_valid : do_valid ? do_ready : !step[5];

  always @(posedge clk) begin
    if (rst) step <= 0;
    else if (moves) step <= do_last ? 6'd0 : step + 6'd1;
    if (step == KEY_A) key_a <= sdi_data;
    if (step == KEY_B) key_b <= sdi_data;
    if (step == NONCE) nonce <= pdi_data;
    if (step == MESSAGE) message <= pdi_data;
    if (step == MIX) {a, b, fresh} <= {key_a, key_b, rdi_data};
  end

  masked_and #(REGISTERED, XOR_INSIDE) first (clk, a[15:8], b[15:8], b[7:0], nonce[15:8], fresh, tag[15:8]);
  masked_and #(REGISTERED, XOR_INSIDE) second (clk, a[7:0], b[7:0], b[15:8], nonce[7:0], fresh, tag[7:0]);

  always @*
    case (step - TEXT_HEADER)
      0: do_data = 16'h5200;
      3, 8: do_data = 16'h0100;
      4: do_data = message ^ nonce;
      5: do_data = 16'h8300;
      9: do_data = tag;
      10: do_data = 16'he000;
      default: do_data = 16'h0000;
    endcase
endmodule
