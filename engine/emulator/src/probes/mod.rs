//! What watches a group of lanes. Each use of the emulator is the same executor with another probe.

pub mod audit;
pub mod counts;
pub mod events;
mod grid;
pub mod recorder;
pub mod signal;
pub mod stack;
pub mod survey;
pub mod tally;
pub mod teller;
pub mod timeline;
pub mod words;

pub use grid::Grid;

use crate::micro::{Micro, Place, Slot};
use crate::pool::{Pool, Slots, Word};
use crate::{Component, DependenceKind};

/// A register, latch or memory word that takes a new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub component: Component,
    /// Its slot, or its address.
    pub place: u32,
}

/// The range, over a group's lanes, of something that can change the time an instruction takes.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub kind: DependenceKind,
    pub lowest: u32,
    pub highest: u32,
}

/// A condition that is about to decide something.
#[derive(Clone, Copy)]
pub struct Test {
    /// Holds 0 or all ones.
    pub row: Slot,
    pub expected: bool,
    /// Whether the time depends on it.
    pub branches: bool,
    /// Whether it is an IT condition, without which the instruction does nothing.
    pub guards: bool,
}

pub trait Probe: Sized {
    /// Enough lanes to hide the cost of interpreting, and few enough for their rows to stay in the cache.
    const WIDEST_GROUP: usize = 512;
    /// Whether it follows a single lane through `written`, `before`, `loaded` and `overrules`.
    const FOLLOWS: bool = false;
    /// Whether it wants any port or bus.
    const WATCHES: bool = true;
    const AUDITS: bool = false;
    const SURVEYS: bool = false;
    /// Whether `captures_at` is worth asking.
    const CAPTURES: bool = false;

    /// The probe for some of this group's lanes.
    fn select(&self, lanes: &[usize]) -> Self;

    /// Whether a port, a bus or the value component is worth following.
    fn wants(&self, _component: Component) -> bool {
        false
    }

    /// The words can be read from the pool until the cycle ends.
    fn replace(&mut self, _change: Change, _old: Word, _new: Word, _pool: &Pool) {}

    /// A register or a compare received this word while sampling.
    fn weigh(&mut self, _component: Component, _word: Word, _pool: &Pool) {}

    /// A latch took over what another holds, without leaking.
    fn inherit(&mut self, _heir: Change, _from: Change) {}

    fn set_sampling(&mut self, _sampling: bool) {}
    fn end_sample(&mut self, _pool: &Pool) {}
    fn begin_call(&mut self, _number: usize, _recorded: bool) {}
    /// Repeated if the group splits on the instruction's IT condition.
    fn begin_instruction(&mut self, _address: u32) {}
    /// An instruction is about to start. `memory` gives the word at an address.
    fn survey(&mut self, _address: u32, _slots: &Slots, _memory: &dyn Fn(u32) -> Option<Word>) {}
    /// Whether the function at this address takes a pointer and a length, whose bytes `capture` wants.
    fn captures_at(&self, _address: u32) -> bool {
        false
    }
    fn capture(&mut self, _lane: usize, _bytes: &[u8]) {}
    fn called(&mut self, _return_address: u32) {}
    /// A jump to a computed address, which may be a return.
    fn jumped(&mut self, _address: u32) {}
    fn observe(&mut self, _observation: Observation) {}
    fn written(&mut self, _address: u32, _bytes: &[u8]) {}
    fn before(&mut self, _micro: &Micro, _slots: &Slots) {}
    fn loaded(&mut self, _to: Slot, _place: Place, _signed: bool, _slots: &Slots) {}
    /// Whether the test is to come out the other way.
    fn overrules(&mut self, _test: Test, _slots: &Slots) -> bool {
        false
    }
    /// The group has done its last step.
    fn finish(&mut self) {}
}

/// Watches nothing.
pub struct Blind;

impl Probe for Blind {
    const WATCHES: bool = false;

    fn select(&self, _lanes: &[usize]) -> Self {
        Self
    }
}
