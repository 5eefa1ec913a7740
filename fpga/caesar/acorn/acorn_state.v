// ACORN's 293-bit state, taking eight steps a cycle for each byte that bytes_i marks, up to STEPS.
// Words have their first step in bit 0.
module acorn_state #(
  parameter integer STEPS = 32
) (
  input  wire               clk_i, clear_i, step_i,
  input  wire [STEPS/8-1:0] bytes_i,  // ones from the top, at least one
  input  wire [STEPS-1:0]   data_i,
  input  wire               ca_i, cb_i,
  output wire [STEPS-1:0]   stream_o
);
  localparam integer BYTES = STEPS / 8;

  reg [292:0] state_q;

`define TAP(j) state_q[j+:STEPS]
  wire [STEPS-1:0] to_289 = `TAP(235) ^ `TAP(230), to_230 = `TAP(196) ^ `TAP(193), to_193 = `TAP(160) ^ `TAP(154);
  wire [STEPS-1:0] to_154 = `TAP(111) ^ `TAP(107), to_107 = `TAP(66) ^ `TAP(61), to_61 = `TAP(23) ^ `TAP(0);
  wire [STEPS-1:0] s230 = `TAP(230) ^ to_230, s193 = `TAP(193) ^ to_193, s154 = `TAP(154) ^ to_154;
  wire [STEPS-1:0] s107 = `TAP(107) ^ to_107, s61 = `TAP(61) ^ to_61;

  function [STEPS-1:0] majority(input [STEPS-1:0] x, y, z);
    majority = x & y | z & (x | y);
  endfunction

  assign stream_o = `TAP(12) ^ s154 ^ majority(`TAP(235), s61, s193) ^ (s230 & `TAP(111) | ~s230 & `TAP(66));
  wire [STEPS-1:0] fed = `TAP(0) ^ ~s107 ^ majority(`TAP(244), `TAP(23), `TAP(160))
                         ^ {STEPS{ca_i}} & `TAP(196) ^ {STEPS{cb_i}} & stream_o ^ data_i;
`undef TAP

  reg [292+STEPS:0] grown;
  reg [STEPS-1:0]   taken;
  reg [1:0]         more;  // bytes after the first
  integer i;
  always @* begin
    more = 0;
    for (i = 0; i < BYTES; i = i + 1) begin
      taken[8*i+:8] = {8{i == 0 || bytes_i[BYTES-1-i]}};
      if (taken[8*i]) more = i[1:0];
    end
    grown = {fed, state_q};
    grown[289+:STEPS] = grown[289+:STEPS] ^ to_289 & taken;
    grown[230+:STEPS] = grown[230+:STEPS] ^ to_230 & taken;
    grown[193+:STEPS] = grown[193+:STEPS] ^ to_193 & taken;
    grown[154+:STEPS] = grown[154+:STEPS] ^ to_154 & taken;
    grown[107+:STEPS] = grown[107+:STEPS] ^ to_107 & taken;
    grown[61+:STEPS]  = grown[61+:STEPS] ^ to_61 & taken;
    grown = grown >> 8 >> {more, 3'd0};
  end

  always @(posedge clk_i)
    if (clear_i) state_q <= 0;
    else if (step_i) state_q <= grown[292:0];
endmodule
