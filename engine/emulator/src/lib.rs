//! The lane emulator: one instruction stream executed for many traces in lockstep.
