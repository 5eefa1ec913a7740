// NORX on a 32-bit accumulator, with state and key in a memory.
//
// Each line of G changes one word by the result of the line before, so G is a load and eight steps,
// and the permutation takes 288 cycles.
`include "aead_port.vh"

module norx_engine (
  `include "norx_ports.vh"
);
  `include "norx.vh"
  localparam [2:0] IDLE = 0, DOMAIN = 1, G_LOAD = 2, G_STEPS = 3, COPY_KEY = 4, CONSTANTS = 5, ADD_KEY = 6;

  reg [2:0]  state_q, step_q;
  reg [4:0]  g_q;  // round, diagonal or not, column
  reg [3:0]  domain_q;
  reg [1:0]  key_index_q;
  reg [31:0] accumulator_q, words_q[0:19];

  // G changes a, d, c and b in turn, and starts from b. The key is handled in pairs of steps: read, write.
  wire [1:0] row       = state_q == G_LOAD ? 2'd1 : -step_q[1:0];
  wire [1:0] column    = g_q[1:0] + (g_q[2] ? row : 2'd0);
  wire       reads_key = (state_q == COPY_KEY || state_q == ADD_KEY) && !step_q[0];
  reg  [4:0] address;
  always @*
    case (state_q)
      IDLE:            address = key_step_i ? {3'b100, key_index_q} : {1'b0, index_i | {{2{phase_i == `PHASE_TAG}}, 2'd0}};
      DOMAIN:          address = 15;
      G_LOAD, G_STEPS: address = {1'b0, row, column};
      CONSTANTS:       address = {2'b01, step_q};
      default:         address = {reads_key ? 3'b100 : state_q == ADD_KEY ? 3'b011 : 3'b001, step_q[2:1]};
    endcase

  wire [31:0] word = words_q[address];
  assign stream_o = word;
  assign ready_o  = state_q == IDLE;

  reg [31:0] result;
  always @*
    case (state_q)
      IDLE:      result = key_step_i ? key_i : phase_i == `PHASE_NONCE ? data_i : data_i ^ word;
      DOMAIN:    result = word ^ {28'd0, domain_q};
      G_STEPS:   result = step_q[0] ? rotated(word ^ accumulator_q, step_q[2:1]) : almost_add(word, accumulator_q);
      CONSTANTS: result = INITIAL_WORDS[{~step_q, 5'd0}+:32];
      COPY_KEY:  result = step_q[0] ? accumulator_q : word;
      default:   result = state_q == ADD_KEY && step_q[0] ? word ^ accumulator_q : word;
    endcase

  always @(posedge clk_i) begin
    if (!ready_o || step_i || key_step_i) words_q[address] <= result;
    if (!ready_o) accumulator_q <= result;
    if (key_step_i) key_index_q <= key_index_q + 2'd1;
    step_q <= state_q >= G_STEPS ? step_q + 3'd1 : 3'd0;
    case (state_q)
      IDLE:     {state_q, domain_q, g_q} <= {permute_i ? DOMAIN : initialise_i ? COPY_KEY : add_key_i ? ADD_KEY : IDLE, domain_i, 5'd0};
      DOMAIN:   state_q <= G_LOAD;
      G_LOAD:   state_q <= G_STEPS;
      G_STEPS:  if (&step_q) {state_q, g_q} <= {&g_q ? IDLE : G_LOAD, g_q + 5'd1};
      COPY_KEY: if (&step_q) state_q <= CONSTANTS;
      default:  if (&step_q) state_q <= IDLE;
    endcase
    if (rst_i) {state_q, key_index_q} <= 0;
  end
endmodule
