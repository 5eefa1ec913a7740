//! The integer instructions of NEON. Saturation does not set the QC flag.
//!
//! The unit has its own ports and result bus, each four words wide, and takes one cycle per result.

mod arithmetic;
mod miscellaneous;
mod shifts;
mod structures;
mod vectors;

pub use miscellaneous::move_element;
pub use structures::load_or_store;

use super::{Bits, Builder, only_if};
use crate::Core;

pub fn data(b: &mut Builder, code: u32) -> Option<()> {
    only_if(b.core == Core::CortexA9)?;
    match (code.bit(23), code.bit(4)) {
        (false, _) => arithmetic::same_length(b, code),
        (true, true) if code.field(21, 19) == 0 && !code.bit(7) => {
            miscellaneous::immediate(b, code)
        }
        (true, true) => shifts::by_immediate(b, code),
        _ if code.field(21, 20) != 3 && code.bit(6) => arithmetic::by_scalar(b, code),
        _ if code.field(21, 20) != 3 => arithmetic::different_lengths(b, code),
        _ if !code.bit(28) => miscellaneous::extract(b, code),
        _ if !code.bit(11) => miscellaneous::one_source(b, code),
        _ if !code.bit(10) => miscellaneous::table(b, code),
        _ => miscellaneous::duplicate(b, code),
    }
}
