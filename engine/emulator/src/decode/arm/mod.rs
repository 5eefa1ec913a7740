//! The Thumb instruction set, after the decoding tables of the ARMv7-M and ARMv7-A reference manuals.
//!
//! A wide encoding has its first halfword in the upper half.

mod alu;
mod bank;
mod branch;
mod data;
mod dsp;
mod memory;
mod multiply;
mod narrow;
mod neon;
mod system;
mod transfer;

pub use narrow::narrow;
pub use system::{pack_status, unpack_status};

use super::builder::Builder;
use super::{Bits, only_if};
use crate::Core;

const SP: u32 = 13;
const LR: u32 = 14;
const PC: u32 = 15;

pub fn wide(b: &mut Builder, code: u32) -> Option<()> {
    if code.field(28, 27) == 0b10 && code.bit(15) {
        return branch::wide(b, code);
    }
    only_if(b.core != Core::CortexM0)?;
    match code.field(28, 25) {
        0b0100 if code.bit(22) => memory::dual_or_exclusive(b, code),
        0b0100 => memory::multiple(b, code),
        0b0101 => data::shifted_register(b, code),
        0b0111 | 0b1111 if code.bit(24) => neon::data(b, code),
        0b0110 | 0b0111 => bank::coprocessor(b, code),
        0b1000 | 0b1010 => data::modified_immediate(b, code),
        0b1001 | 0b1011 => data::plain_immediate(b, code),
        0b1100 if code.bit(24) && !code.bit(20) => neon::load_or_store(b, code),
        0b1100 => memory::single(b, code),
        0b1101 if !code.bit(24) => data::register(b, code),
        0b1101 if !code.bit(23) => multiply::short(b, code),
        0b1101 => multiply::long(b, code),
        _ => None,
    }
}
