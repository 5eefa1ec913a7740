/* Put before every assembly file: GNU as would otherwise make Arm code, which the simulator does not run. */
    .syntax unified
    .thumb
