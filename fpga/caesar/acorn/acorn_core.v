// The CryptoCore of ACORN-128. It takes as many steps a cycle as its bus has bits.
`include "aead_port.vh"

/* verilator lint_off DECLFILENAME */
module CryptoCore (
  `include "lwc_core_ports.vh"
);
  /* verilator lint_on DECLFILENAME */
  localparam integer W = `LWC_CCW, INDEX = $clog2(128 / W);

  // Apart from AD and message, the schedule is a row of stages of 128 steps.
  localparam [4:0] IDLE = 0, KEY = 1, NONCE = 2, MIXING = 3, AD = 15, MESSAGE = 18, FINAL = 21, TAG = 26;
  reg [4:0]       stage_q;
  reg [INDEX-1:0] index_q;
  reg [127:0]     key_q;

  wire [W-1:0] data, stream, data_steps, stream_steps;
  wire [W/8-1:0] keep, unused_pad;
  wire key_step, offered, step, absent, last, unused_padded, unused_over;

  wire idle      = stage_q == IDLE;
  wire in_text   = stage_q == AD || stage_q == MESSAGE;
  wire uses_port = in_text || stage_q == NONCE || stage_q == TAG;
  wire uses_key  = stage_q < AD && stage_q != NONCE && !idle;
  wire advances  = uses_port ? step && !(in_text && absent) : !idle;
  wire flips     = index_q == 0 && (stage_q == MIXING || stage_q == AD + 1 || stage_q == MESSAGE + 1);
  wire [1:0] phase = stage_q == TAG ? `PHASE_TAG : stage_q == MESSAGE ? `PHASE_MESSAGE : stage_q == AD ? `PHASE_AD : `PHASE_NONCE;

  // While idle the port takes key words alone: a waiting nonce starts the key stage.
  aead_port #(.PADDING(0)) port (
    `AEAD_PORT_PINS, .phase_i(phase), .ready_i(uses_port || (idle && !bdi_valid)), .stream_i(stream),
    .tag_ends_i(&index_q), .key_step_o(key_step), .offered_o(offered), .step_o(step), .absent_o(absent),
    .last_o(last), .padded_o(unused_padded), .over_o(unused_over), .data_o(data), .keep_o(keep), .pad_o(unused_pad)
  );

  byte_swap #(.BITS(W)) data_order (.word_i(uses_key ? key_q[127-:W] : uses_port ? data : {W{1'b0}}), .word_o(data_steps));
  byte_swap #(.BITS(W)) stream_order (.word_i(stream_steps), .word_o(stream));

  acorn_state #(.STEPS(W)) state (
    .clk_i(clk), .clear_i(idle), .step_i(advances), .bytes_i(in_text ? keep : {W / 8{1'b1}}),
    .data_i(data_steps ^ {{W - 1{1'b0}}, flips}), .ca_i(stage_q != AD + 2 && stage_q != MESSAGE + 2),
    .cb_i(stage_q < MESSAGE || stage_q >= FINAL), .stream_o(stream_steps)
  );

  always @(posedge clk) begin
    if (key_step || uses_key) key_q <= {key_q[127-W:0], uses_key ? key_q[127-:W] : key};
    if (advances && !in_text) index_q <= index_q + 1'b1;
    if (idle ? offered : in_text ? step && last : advances && &index_q) stage_q <= stage_q == TAG ? IDLE : idle ? KEY : stage_q + 5'd1;
    if (rst) {stage_q, index_q} <= 0;
  end
endmodule
