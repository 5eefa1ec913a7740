// Ascon on a 64-bit accumulator, with state and key in an eight-word memory. A round takes 33 cycles.
`include "ascon_config.vh"

module ascon_engine (
  `include "ascon_ports.vh"
);
  `include "ascon.vh"
  localparam [2:0] X0 = 0, X1 = 1, X2 = 2, X3 = 3, X4 = 4, SPARE = 5, K0 = 6, K1 = 7;
  localparam [2:0] AFTER_RATE = `ASCON_RATE == 64 ? X1 : X2;
  // Each step sets the accumulator from itself and a word. With STORE, the word takes the result too.
  localparam [3:0] LOAD = 0, INVERT = 1, ADD = 2, AND_NOT = 3, KEEP = 4, CLEAR = 5, DIFFUSE = 6, STORE = 8;
  localparam [5:0] IDLE = 0, FINALISE = 1, INITIALISE = 5, ROUND = 10, ADD_KEY = 43, SEPARATE = 47;

  reg [5:0] line_q;
  reg [3:0] round_q;
  reg [1:0] key_index_q;
  reg       keyed_q;  // the key is added when these rounds end

  reg [6:0] order;
  always @*
    case (line_q)
      FINALISE + 0:   order = {LOAD, K0};
      FINALISE + 1:   order = {ADD | STORE, AFTER_RATE};
      FINALISE + 2:   order = {LOAD, K1};
      FINALISE + 3:   order = {ADD | STORE, AFTER_RATE + 3'd1};
      INITIALISE + 0: order = {CLEAR | STORE, X0};
      INITIALISE + 1: order = {LOAD, K0};
      INITIALISE + 2: order = {KEEP | STORE, X1};
      INITIALISE + 3: order = {LOAD, K1};
      INITIALISE + 4: order = {KEEP | STORE, X2};
      // The S-box's first linear layer
      ROUND + 0:  order = {LOAD, X4};     ROUND + 1:  order = {ADD | STORE, X0};
      ROUND + 2:  order = {LOAD, X1};     ROUND + 3:  order = {ADD | STORE, X2};
      ROUND + 4:  order = {LOAD, X3};     ROUND + 5:  order = {ADD | STORE, X4};
      // Chi, in an order that needs one spare word
      ROUND + 6:  order = {AND_NOT, X0};  ROUND + 7:  order = {KEEP | STORE, SPARE};
      ROUND + 8:  order = {LOAD, X1};     ROUND + 9:  order = {AND_NOT, X2};  ROUND + 10: order = {ADD | STORE, X0};
      ROUND + 11: order = {LOAD, X3};     ROUND + 12: order = {AND_NOT, X4};  ROUND + 13: order = {ADD | STORE, X2};
      ROUND + 14: order = {LOAD, X0};     ROUND + 15: order = {AND_NOT, X1};  ROUND + 16: order = {ADD | STORE, X4};
      ROUND + 17: order = {LOAD, X2};     ROUND + 18: order = {AND_NOT, X3};  ROUND + 19: order = {ADD, X1};
      // The second linear layer, and diffusion
      ROUND + 20: order = {ADD, X0};      ROUND + 21: order = {DIFFUSE | STORE, X1};
      ROUND + 22: order = {LOAD, X0};     ROUND + 23: order = {ADD, X4};      ROUND + 24: order = {DIFFUSE | STORE, X0};
      ROUND + 25: order = {LOAD, SPARE};  ROUND + 26: order = {ADD, X3};      ROUND + 27: order = {ADD, X2};
      ROUND + 28: order = {DIFFUSE | STORE, X3};
      ROUND + 29: order = {INVERT, X2};   ROUND + 30: order = {DIFFUSE | STORE, X2};
      ROUND + 31: order = {LOAD, X4};     ROUND + 32: order = {DIFFUSE | STORE, X4};
      ADD_KEY + 0: order = {LOAD, K0};
      ADD_KEY + 1: order = {ADD | STORE, X3};
      ADD_KEY + 2: order = {LOAD, K1};
      ADD_KEY + 3: order = {ADD | STORE, X4};
      SEPARATE:    order = {LOAD | STORE, X4};
      default:     order = {LOAD, X0};
    endcase

  // While idle, the mode reaches half a word at a time.
  assign ready_o = line_q == IDLE;
  wire in_rate = phase_i == `PHASE_AD || phase_i == `PHASE_MESSAGE;
  wire [1:0] index     = key_step_i ? key_index_q : index_i;
  wire [2:0] address   = !ready_o ? order[2:0] : (key_step_i ? K0 : in_rate ? X0 : X3) + {2'd0, index[1]};
  wire [3:0] operation = !ready_o ? {1'b0, order[5:3]} : in_rate ? LOAD : CLEAR;
  wire       high      = index[0] == `ASCON_LITTLE_ENDIAN;
  wire       given     = step_i || key_step_i;

  reg  [31:0] high_q[0:7], low_q[0:7];
  reg  [63:0] accumulator_q, result;
  wire [63:0] word = {high_q[address], low_q[address]};
  /* verilator lint_off UNUSEDSIGNAL */  // both halves are alike
  wire [63:0] outward = ordered({2{high ? word[63:32] : word[31:0]}});
  /* verilator lint_on UNUSEDSIGNAL */
  assign stream_o = outward[31:0];

  wire [63:0] constant = line_q == INITIALISE ? `ASCON_IV : line_q == SEPARATE ? `ASCON_SEPARATOR
                       : line_q == ROUND + 3 ? {56'd0, ~round_q, round_q} : 64'd0;
  wire [63:0] added = ordered({2{key_step_i ? key_i : step_i ? data_i : 32'd0}}) | constant;
  always @* begin
    case (operation)
      LOAD:    result = word;
      INVERT:  result = ~word;
      ADD:     result = accumulator_q ^ word;
      AND_NOT: result = ~accumulator_q & word;
      KEEP:    result = accumulator_q;
      DIFFUSE: result = diffuse(accumulator_q, order[2:0]);
      default: result = 0;
    endcase
    result = result ^ added;
  end

  always @(posedge clk_i) begin
    if (!ready_o) accumulator_q <= result;
    if (order[6] || (given && high)) high_q[address] <= result[63:32];
    if (order[6] || (given && !high)) low_q[address] <= result[31:0];
    if (key_step_i) key_index_q <= key_index_q + 2'd1;

    case (line_q)
      IDLE: begin
        {round_q, keyed_q} <= permute_i ? {`ASCON_BLOCK_CONSTANT, 1'b0} : {4'd0, 1'b1};
        line_q <= permute_i ? ROUND : initialise_i ? INITIALISE : finalise_i ? FINALISE : separate_i ? SEPARATE : IDLE;
      end
      FINALISE + 3:          line_q <= ROUND;
      ROUND + 32:            {round_q, line_q} <= {round_q + 4'd1, round_q != 11 ? ROUND : keyed_q ? ADD_KEY : IDLE};
      ADD_KEY + 3, SEPARATE: line_q <= IDLE;
      default:               line_q <= line_q + 6'd1;
    endcase
    if (rst_i) {line_q, key_index_q} <= {IDLE, 2'd0};
  end
endmodule
