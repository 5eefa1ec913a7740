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

  function [292:0] after(input integer steps);
    reg [292+STEPS:0] t;
    reg [STEPS-1:0] taken;
    begin
      taken = ~({STEPS{1'b1}} << steps);
      t = {fed, state_q};
      t[289+:STEPS] = t[289+:STEPS] ^ to_289 & taken;
      t[230+:STEPS] = t[230+:STEPS] ^ to_230 & taken;
      t[193+:STEPS] = t[193+:STEPS] ^ to_193 & taken;
      t[154+:STEPS] = t[154+:STEPS] ^ to_154 & taken;
      t[107+:STEPS] = t[107+:STEPS] ^ to_107 & taken;
      t[61+:STEPS]  = t[61+:STEPS] ^ to_61 & taken;
      after = t[steps+:293];
    end
  endfunction

  integer size;
  always @(posedge clk_i)
    if (clear_i) state_q <= 0;
    else if (step_i)
      for (size = 1; size <= BYTES; size = size + 1) if (size == 1 || bytes_i[BYTES-size]) state_q <= after(8 * size);
endmodule
