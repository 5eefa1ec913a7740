//! The front ends. Each turns an encoding into micro-operations, or into `None` if the core lacks it.

mod arm;
mod builder;
mod riscv;

pub use arm::{pack_status, unpack_status};

use self::builder::Builder;
use crate::Core;
use crate::micro::Instruction;

/// Decodes the instruction at `address`, given the aligned word that holds it and the next.
pub fn instruction(core: Core, address: u32, words: [u32; 2], in_it_block: bool) -> Instruction {
    let encoding = encoding(address, words);
    let wide = if core.is_arm() {
        encoding.field(15, 11) > 0b11100
    } else {
        encoding & 3 == 3
    };
    let mut builder = Builder::new(core, address, if wide { 4 } else { 2 }, in_it_block);
    let decoded = match (core.is_arm(), wide) {
        (true, false) => arm::narrow(&mut builder, encoding & 0xffff),
        (true, true) => arm::wide(&mut builder, encoding.rotate_left(16)),
        (false, false) => riscv::narrow(&mut builder, encoding & 0xffff),
        (false, true) => riscv::wide(&mut builder, encoding),
    };
    builder.finish(decoded.is_some())
}

/// The four bytes at `address`, given the aligned word that holds it and the next.
pub fn encoding(address: u32, [low, high]: [u32; 2]) -> u32 {
    if address & 2 == 0 {
        low
    } else {
        low >> 16 | high << 16
    }
}

trait Bits {
    /// Bits `high` down to `low`, as the architecture manuals write them.
    fn field(self, high: u32, low: u32) -> u32;
    fn bit(self, index: u32) -> bool;
    fn sign_extend(self, width: u32) -> u32;
}

impl Bits for u32 {
    fn field(self, high: u32, low: u32) -> u32 {
        self >> low & u32::MAX >> (31 - high + low)
    }

    fn bit(self, index: u32) -> bool {
        self >> index & 1 == 1
    }

    fn sign_extend(self, width: u32) -> u32 {
        ((self << (32 - width)) as i32 >> (32 - width)) as u32
    }
}

/// Gives up on an encoding unless the condition holds.
fn only_if(condition: bool) -> Option<()> {
    condition.then_some(())
}
