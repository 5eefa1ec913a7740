//! The micro-operations that every front end emits and the one executor runs.

use std::sync::Arc;

use crate::Component;
use crate::kernels::Op;

/// The number of a row. Integer registers are 0 to 31.
pub type Slot = u8;

pub mod slot {
    use super::Slot;

    /// The 64 words of the FPU or NEON bank.
    pub const VECTOR: Slot = 32;
    // Flags are stored as whatever was at hand: N, C, V and Q are bit 31, and Z is set if its row is 0.
    pub const N: Slot = 96;
    pub const Z: Slot = 97;
    pub const C: Slot = 98;
    pub const V: Slot = 99;
    pub const Q: Slot = 100;
    /// The four GE flags, each filling a byte.
    pub const GE: Slot = 101;
    pub const FPSCR: Slot = 102;
    /// All ones between an exclusive load and its store.
    pub const MONITOR: Slot = 103;
    /// PRIMASK, BASEPRI, FAULTMASK and CONTROL. They keep their values, but nothing interrupts.
    pub const SYSTEM: Slot = 104;
    /// The last value on each bus, in the order of the components. Earlier slots obey IT conditions.
    pub const LATCH: Slot = 108;
    /// The same for NEON's two ports and result bus, with four words each.
    pub const VECTOR_LATCH: Slot = 120;
    pub const ZERO: Slot = 132;
    pub const LOWEST_STACK: Slot = 133;
    /// The outcome of the IT condition.
    pub const CONDITION: Slot = 134;
    /// What the lanes disagree on, when a group must split.
    pub const KEY: Slot = 135;
    /// The addresses of an access, if they differ between lanes.
    pub const ADDRESS: Slot = 136;
    /// From here on, values that live within one instruction.
    pub const TEMPORARY: Slot = 137;
}

/// The row of a scalar port or bus.
pub const fn latch(component: Component) -> Slot {
    slot::LATCH + component as Slot
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Row(Slot),
    Constant(u32),
}

impl From<u32> for Value {
    fn from(constant: u32) -> Self {
        Self::Constant(constant)
    }
}

/// A memory operand: `size` bytes at `base + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub base: Slot,
    pub offset: u32,
    pub size: u8,
    /// The address must be a multiple of this.
    pub alignment: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpKind {
    Plain,
    Call,
}

/// Up to four result words from one lane's input words.
pub type LaneFunction = dyn Fn(&[u32]) -> u128 + Send + Sync;

/// A rare operation, done lane by lane so that it needs no vector kernel.
#[derive(Clone)]
pub struct PerLane {
    pub function: Arc<LaneFunction>,
    pub inputs: Vec<Slot>,
    pub outputs: std::ops::Range<Slot>,
}

/// An operation that can split its group does so before it has any effect, and is then run again.
#[derive(Clone)]
#[repr(u8)] // a plain tag is quicker to dispatch on
pub enum Micro {
    Compute {
        op: Op,
        to: Slot,
        a: Slot,
        b: Value,
        c: Slot,
    },
    PerLane(Box<PerLane>),
    /// Puts a value on a port or bus.
    Drive {
        component: Component,
        latch: Slot,
        from: Slot,
    },
    /// Overwrites a register.
    Write {
        register: Slot,
        from: Slot,
    },
    Load {
        to: Slot,
        place: Place,
        signed: bool,
    },
    Store {
        from: Slot,
        place: Place,
    },
    /// Ends this many cycles. An instruction's last cycle ends by itself.
    Tick(u8),
    /// The cycles before an access on a core that overlaps instructions.
    AddressPhase {
        cycles: u8,
        hides_behind_load: bool,
    },
    /// Ends as many cycles as the row says.
    Delay(Slot),
    /// The row decides how long this instruction takes on a real core.
    TimingOperand(Slot),
    /// Ends the instruction unless the row, which is 0 or all ones, equals `expected`.
    ContinueIf {
        test: Slot,
        expected: bool,
    },
    /// With `interworking`, bit 0 of the target must select Thumb state.
    Jump {
        target: Value,
        kind: JumpKind,
        refill: u8,
        interworking: bool,
    },
    IfThen(u8),
    CheckStack,
    ReadCycles {
        to: Slot,
        shift: u8,
    },
    Unsupported,
}

/// How an instruction affects the timing of the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    /// Takes one cycle and touches no memory, so an IT condition can differ between its lanes.
    #[default]
    Simple,
    SingleLoad,
    Other,
}

#[derive(Clone, Default)]
pub struct Instruction {
    pub micros: Vec<Micro>,
    /// The same, without those that only drive ports and buses.
    pub unwatched: Vec<Micro>,
    /// The same, with every flag computed, and with the drives of `Compare` and `Flags`.
    pub detailed: Vec<Micro>,
    pub size: u8,
    pub multiplies: bool,
    pub class: Class,
    /// One bit for each integer register that receives a computed or loaded value.
    pub results: u32,
    /// One bit for each integer register that forms an address.
    pub address_registers: u32,
}

/// How to test an Arm condition code: the operation, its inputs, and its outcome when the code holds.
pub fn condition_test(code: u32) -> (Op, [Slot; 3], bool) {
    use slot::{C, N, V, Z, ZERO};
    let (op, inputs) = match code >> 1 {
        0 => (Op::Equal, [Z, ZERO, ZERO]),
        1 => (Op::Less, [C, ZERO, ZERO]),
        2 => (Op::Less, [N, ZERO, ZERO]),
        3 => (Op::Less, [V, ZERO, ZERO]),
        4 => (Op::Higher, [C, Z, ZERO]),
        5 => (Op::SameSign, [N, V, ZERO]),
        6 => (Op::Greater, [N, V, Z]),
        _ => return (Op::Equal, [ZERO; 3], true),
    };
    (op, inputs, code & 1 == 0)
}
