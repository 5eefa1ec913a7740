//! The front ends. Each turns an encoding into micro-operations, or into `None` if the core lacks it.

mod arm;
mod builder;

mod prune;
mod riscv;

pub use arm::{pack_status, unpack_status};

use self::builder::Builder;
use crate::micro::{Instruction, Micro, latch, slot};
use crate::{Component, Core, Op};

/// Instructions searched for the next use of a flag.
const LOOK_AHEAD: usize = 6;

/// Decodes the instruction at `address`, given the aligned word that holds it and the next.
/// `fixed` gives the same for other addresses whose code can never change.
pub fn instruction(
    core: Core,
    address: u32,
    words: [u32; 2],
    in_it_block: bool,
    fixed: impl Fn(u32) -> Option<[u32; 2]>,
) -> Instruction {
    let mut instruction = translate(core, address, words, in_it_block);
    let mut dead_flags = Vec::new();
    if core.is_arm() && !in_it_block && !instruction.micros.iter().any(prune::may_leave) {
        let mut next = address.wrapping_add(instruction.size.into());
        let following = std::iter::from_fn(|| {
            let found = translate(core, next, fixed(next)?, false);
            next = next.wrapping_add(found.size.into());
            Some(found)
        });
        dead_flags = prune::dead_flags(following.take(LOOK_AHEAD));
    }
    instruction.multiplies = (instruction.micros.iter()).any(|micro| {
        matches!(
            micro,
            Micro::Compute {
                op: Op::Multiply,
                ..
            }
        )
    });
    instruction.detailed = detailed(&instruction.micros);
    instruction
        .micros
        .retain(|micro| !matches!(micro, Micro::Drive { component, .. } if *component == Component::Compare));
    let unwatched = instruction
        .micros
        .iter()
        .filter(|micro| !matches!(micro, Micro::Drive { .. }));
    instruction.unwatched = prune::needed(unwatched, &dead_flags);
    instruction.micros = prune::needed(instruction.micros.iter(), &dead_flags);
    instruction
}

fn detailed(micros: &[Micro]) -> Vec<Micro> {
    let mut detailed = prune::needed(micros.iter(), &[]);
    let sets_flag = |micro: &Micro| matches!(micro, Micro::Compute { to, .. } if (slot::N..=slot::GE).contains(to));
    if detailed.iter().any(sets_flag) {
        detailed.push(Micro::Drive {
            component: Component::Flags,
            latch: latch(Component::Flags),
            from: slot::ZERO,
        });
    }
    detailed
}

fn translate(core: Core, address: u32, words: [u32; 2], in_it_block: bool) -> Instruction {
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
