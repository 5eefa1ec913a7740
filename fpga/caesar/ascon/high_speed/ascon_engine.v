// Ascon at a round per cycle on all 320 bits. A block takes one cycle more than its rounds.
`include "ascon_config.vh"

module ascon_engine (
  `include "ascon_ports.vh"
);
  `include "ascon.vh"
  localparam integer RATE = `ASCON_RATE;
  localparam [1:0] IDLE = 0, FINAL_KEY = 1, ROUNDS = 2, LAST_KEY = 3;

  function [127:0] ordered_pair(input [127:0] x);
    ordered_pair = {ordered(x[127:64]), ordered(x[63:0])};
  endfunction

  function [319:0] round(input [319:0] state, input [3:0] number);
    reg [63:0] x0, x1, x2, x3, x4;
    begin
      {x0, x1, x2, x3, x4} = state;
      {x0, x2, x4} = {x0 ^ x4, x1 ^ x2 ^ {56'd0, ~number, number}, x3 ^ x4};
      {x0, x1, x2, x3, x4} = {x0, x1, x2, x3, x4} ^ ~{x1, x2, x3, x4, x0} & {x2, x3, x4, x0, x1};
      round = {diffuse(x0 ^ x4, 0), diffuse(x0 ^ x1, 1), diffuse(~x2, 2), diffuse(x2 ^ x3, 3), diffuse(x4, 4)};
    end
  endfunction

  reg [1:0]   state_q;
  reg [3:0]   round_q;
  reg         keyed_q;  // the key is added when these rounds end
  reg [127:0] key_q;
  reg [319:0] x_q;

  // A chunk of 64 bits stands in both halves; the nonce or the rate takes the half that it needs.
  wire [127:0] key     = ordered_pair(key_q);
  wire [127:0] data    = ordered_pair({128 / RATE{data_i}});
  wire [127:0] outward = ordered_pair(phase_i == `PHASE_TAG ? x_q[127:0] : x_q[319:192]);
  wire         second  = RATE == 64 && index_i != 0;
  assign stream_o = second ? outward[RATE-1:0] : outward[127-:RATE];
  assign ready_o  = state_q == IDLE;

  reg [319:0] added;
  always @* begin
    added = 0;
    if (step_i) added[319-:RATE] = data[127-:RATE];
    if (state_q == FINAL_KEY) added[319-RATE-:128] = key;
    if (state_q == LAST_KEY) added[127:0] = added[127:0] | key;
    if (separate_i) added[63:0] = added[63:0] | `ASCON_SEPARATOR;
  end

  always @(posedge clk_i) begin
    if (key_step_i) key_q <= {key_q[95:0], key_i};
    if (state_q == ROUNDS) x_q <= round(x_q, round_q);
    else if (step_i && phase_i == `PHASE_NONCE) x_q <= {`ASCON_IV, key, second ? x_q[127:64] : data[127:64], data[63:0]};
    else x_q <= x_q ^ added;

    case (state_q)
      IDLE: begin
        {round_q, keyed_q} <= permute_i ? {`ASCON_BLOCK_CONSTANT, 1'b0} : {4'd0, 1'b1};
        state_q <= finalise_i ? FINAL_KEY : initialise_i || permute_i ? ROUNDS : IDLE;
      end
      FINAL_KEY: state_q <= ROUNDS;
      ROUNDS: begin
        round_q <= round_q + 4'd1;
        if (round_q == 11) state_q <= keyed_q ? LAST_KEY : IDLE;
      end
      default: state_q <= IDLE;
    endcase
    if (rst_i) state_q <= IDLE;
  end
endmodule
