//! A lane emulator: one firmware image, run on many inputs in lockstep, with a model of its leakage.
//!
//! The front ends in `decode` turn an instruction, once, into micro-operations that state its effect, its
//! leakage and its timing. `execute` runs those on the words of a `pool`, through the vector loops of
//! `kernels`, and reports every changed bus and register to one of the `probes`.

mod contrast;
mod cores;
mod decode;
mod error;
mod execute;
pub mod flow;
mod image;
mod inside;
mod kernels;
mod leakage;
mod machine;
mod micro;
mod pool;
mod probes;
mod row;
mod stepper;
mod steps;

pub use contrast::Suspect;
pub use cores::Core;
pub use error::{Access, Error, Fault, FaultKind};
pub use image::{Region, RegionKind};
pub use kernels::Op;
pub use leakage::{Component, Weights};
pub use machine::Machine;
pub use probes::audit::{Dependence, DependenceKind};
pub use probes::events::Event;
pub use probes::recorder::Recording;
pub use probes::tally::{Choice, Sums, Tally};
pub use probes::timeline::Timeline;
pub use probes::words::Readings;
pub use stepper::{Pause, Stepper};
pub use steps::{Bytes, Call, CallResult, Limits, Run, Step, Words};
