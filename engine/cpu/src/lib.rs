//! What the simulators and the statistics share: the choice of instruction set, threads, and Gaussian noise.

pub mod gaussian;
mod path;
pub mod threads;

pub use path::{Arithmetic, CpuPath, Isa, UnknownPath, prefetch};

pub const CACHE_LINE_BYTES: usize = 64;
