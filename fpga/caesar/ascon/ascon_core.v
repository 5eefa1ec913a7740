// The CryptoCore of Ascon-128, Ascon-128a and Ascon-AEAD128: the mode, around either engine.
`include "ascon_config.vh"

/* verilator lint_off DECLFILENAME */
module CryptoCore (
  `include "lwc_core_ports.vh"
);
  /* verilator lint_on DECLFILENAME */
  localparam integer CHUNK = `ASCON_CHUNK, LAST_OF_RATE = `ASCON_RATE / CHUNK - 1, LAST_OF_128 = 128 / CHUNK - 1;

  reg  [1:0] phase_q, index_q;
  reg        ad_open_q;  // AD has begun, and its padded block is not complete
  wire [CHUNK-1:0] data, stream;
  wire [CHUNK/8-1:0] unused_keep, unused_pad;
  wire ready, key_step, step, absent, padded, unused_offered, unused_last, unused_over;

  wire in_ad = phase_q == `PHASE_AD, in_message = phase_q == `PHASE_MESSAGE;
  wire ends       = index_q == (in_ad || in_message ? LAST_OF_RATE[1:0] : LAST_OF_128[1:0]);
  wire ad_done    = in_ad && absent && !ad_open_q;
  wire separate   = ready && ad_done;
  wire initialise = step && ends && phase_q == `PHASE_NONCE;
  wire finalise   = step && ends && in_message && padded;

  aead_port #(.BITS(CHUNK), .PADDING(`ASCON_PADDING)) port (
    `AEAD_PORT_PINS, .phase_i(phase_q), .ready_i(ready && !ad_done), .stream_i(stream), .tag_ends_i(ends),
    .key_step_o(key_step), .offered_o(unused_offered), .step_o(step), .absent_o(absent), .last_o(unused_last),
    .padded_o(padded), .over_o(unused_over), .data_o(data), .keep_o(unused_keep), .pad_o(unused_pad)
  );

  ascon_engine engine (
    .clk_i(clk), .rst_i(rst), .ready_o(ready), .key_i(key), .key_step_i(key_step), .phase_i(phase_q),
    .index_i(index_q), .step_i(step && phase_q != `PHASE_TAG), .data_i(data), .stream_o(stream),
    .initialise_i(initialise), .permute_i(step && ends && (in_ad || (in_message && !padded))),
    .separate_i(separate), .finalise_i(finalise)
  );

  always @(posedge clk) begin
    if (step) {index_q, ad_open_q} <= {ends ? 2'd0 : index_q + 2'd1, in_ad && !(ends && padded)};
    if (initialise || separate || finalise || (step && ends && phase_q == `PHASE_TAG)) phase_q <= phase_q + 2'd1;
    if (rst) {phase_q, index_q} <= 0;
  end
endmodule
