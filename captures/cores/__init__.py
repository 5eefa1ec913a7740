"""FPGA cores behind the LWC Hardware API: their words, their synthesis and their simulation."""

from leakbench.captures.cores.lwc_interface import verilog_macros

__all__ = ["verilog_macros"]
