//! Streaming central moments for leakage tests.
