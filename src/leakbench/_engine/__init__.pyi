from leakbench._engine import emulator as emulator
from leakbench._engine import moments as moments
from leakbench._engine import netlist as netlist
