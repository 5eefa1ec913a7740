//! A group of lanes that are all at the same instruction, and how it runs.
//!
//! Lanes stay together only while they agree on every branch and every cycle. When they disagree, the
//! group splits in two and each part goes on alone, so a lane's result never depends on its company.

mod access;
mod buses;
mod cache;
mod calls;
mod instructions;
mod memory;

use std::sync::Arc;

use self::cache::Cache;
use self::memory::Pages;
use crate::image::Image;
use crate::kernels::{Kernels, Op};
use crate::micro::{Class, Value, slot};
use crate::pool::{Slots, Word};
use crate::probes::Probe;
use crate::steps::Activity;
use crate::{Access, Core, Fault, FaultKind, Limits, Pause};

/// Why a group stopped running.
pub enum Stop {
    Returned,
    /// The lanes disagree on `slot::KEY`.
    Split,
    Pause(Pause),
    Fault(Box<Fault>),
}

/// Which lanes an IT condition lets the present instruction change.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Enabled {
    #[default]
    All,
    None,
    /// Those in `slot::CONDITION`.
    Some,
}

/// What the last instruction leaves in the pipeline.
#[derive(Clone, Copy, Default)]
struct Previous {
    class: Class,
    results: u32,
    narrow: bool,
    jumped: bool,
}

/// The state that is the same in every lane of a group.
#[derive(Clone, Copy, Default)]
pub struct Control {
    pub pc: u32,
    pub cycles: u64,
    pub instructions: u64,
    /// Samples taken so far, in all calls.
    pub samples: u64,
    pub sampling: bool,
    /// Whether ports and buses are followed, as they must be before sampling starts too.
    pub watching: bool,
    /// Whether compares and flags are followed too.
    detailed: bool,
    /// Set while the last result is a compare's, and so not the one on the result bus.
    compared: bool,
    pub wait_states: u32,
    /// Set when devices pause the group: the cycle at which to pause anyway.
    pub pause_at: Option<u64>,
    /// The value for a device read that has paused the group.
    pub answer: Option<u32>,
    /// How many steps, calls and reads are finished.
    step: usize,
    call: usize,
    read: usize,
    in_call: bool,
    random_reads: u32,
    activity: Activity,
    /// The address of the last read of a device, and the count of instructions then.
    polled: Option<(u32, u64)>,
    start_at: Option<u32>,
    stop_at: Option<u32>,
    code_area: usize,
    /// The micro-operation at which an interrupted instruction goes on.
    resume: Option<usize>,
    next_pc: u32,
    it_state: u8,
    enabled: Enabled,
    previous: Previous,
}

pub struct Group<P> {
    core: Core,
    image: Arc<Image>,
    kernels: Kernels,
    limits: Arc<Limits>,
    seeds: Arc<[u64]>,
    /// The lanes' numbers in the run, in rising order.
    lanes: Vec<usize>,
    pub control: Control,
    slots: Box<Slots>,
    memory: Vec<Pages>,
    cache: Option<Cache>,
    pub probe: P,
}

impl<P: Probe> Group<P> {
    pub fn new(
        core: Core,
        image: Arc<Image>,
        kernels: Kernels,
        lanes: Vec<usize>,
        probe: P,
    ) -> Self {
        Self {
            slots: Box::new(Slots::zeros(lanes.len())),
            core,
            kernels,
            limits: Arc::default(),
            seeds: Arc::default(),
            lanes,
            control: Control::default(),
            memory: Pages::for_each_area(&image),
            cache: None,
            image,
            probe,
        }
    }

    /// Parts the lanes whose key is the first lane's from the others.
    pub fn split(self) -> [Self; 2] {
        let key = |lane| self.slots.lane(slot::KEY, lane);
        let (same, others): (Vec<_>, Vec<_>) =
            (0..self.lanes.len()).partition(|&lane| key(lane) == key(0));
        [self.select(&same), self.select(&others)]
    }

    fn select(&self, lanes: &[usize]) -> Self {
        let mut slots = Box::new(self.slots.select(lanes));
        Self {
            core: self.core,
            image: Arc::clone(&self.image),
            kernels: self.kernels,
            limits: Arc::clone(&self.limits),
            seeds: Arc::clone(&self.seeds),
            lanes: lanes.iter().map(|&lane| self.lanes[lane]).collect(),
            control: self.control,
            memory: self
                .memory
                .iter()
                .map(|pages| pages.adopted_by(&mut slots.pool))
                .collect(),
            slots,
            cache: self.cache.as_ref().map(|cache| cache.select(lanes)),
            probe: self.probe.select(lanes),
        }
    }

    #[inline(always)]
    fn word(&self, value: Value) -> Word {
        match value {
            Value::Row(slot) => self.slots.get(slot),
            Value::Constant(number) => Word::same(number),
        }
    }

    #[inline(always)]
    fn computed(&mut self, op: Op, a: Word, b: Word, c: Word) -> Word {
        match (a.number(), b.number(), c.number()) {
            (Some(a), Some(b), Some(c)) => Word::same(op.apply(a, b, c)),
            _ => self.computed_row(op, a, b, c),
        }
    }

    #[inline(never)]
    fn computed_row(&mut self, op: Op, a: Word, b: Word, c: Word) -> Word {
        const ZERO: Word = Word::same(0);
        // Moves and wipes, of which masked code is full.
        match op {
            Op::Second => return b,
            Op::Xor | Op::Subtract if a == b => return ZERO,
            Op::And | Op::Or if a == b => return a,
            Op::And if a == ZERO || b == ZERO => return ZERO,
            Op::Or | Op::Xor | Op::Add | Op::ShiftLeft | Op::RotateRight if b == ZERO => return a,
            _ => {}
        }
        let kernels = self.kernels;
        (self.slots.pool)
            .make(|to, pool| kernels.compute(op, to, [pool.lanes(a), pool.lanes(b), pool.lanes(c)]))
    }

    /// The same for an operation of two inputs, of which the second is a number.
    fn with_number(&mut self, op: Op, word: Word, number: u32) -> Word {
        self.computed(op, word, Word::same(number), Word::same(0))
    }

    #[inline(always)]
    fn varying_bits(&self, word: Word) -> u32 {
        let row = self.slots.pool.row(word);
        row.map_or(0, |row| self.kernels.varying_bits(row))
    }

    /// The lowest and the highest number in a word's lanes.
    #[inline(always)]
    fn span(&self, word: Word) -> (u32, u32) {
        match self.slots.pool.row(word) {
            Some(row) => self.kernels.span(row),
            None => (self.slots.pool.lane(word, 0), self.slots.pool.lane(word, 0)),
        }
    }

    /// The value of some bits of a word, on which all lanes must agree to stay together.
    #[inline]
    fn agreed(&mut self, word: Word, bits: u32) -> Result<u32, Stop> {
        if self.varying_bits(word) & bits != 0 {
            let key = self.with_number(Op::And, word, bits);
            self.slots.set(slot::KEY, key);
            return Err(Stop::Split);
        }
        Ok(self.slots.pool.lane(word, 0) & bits)
    }

    #[cold]
    fn fault(&self, kind: FaultKind, access: Option<Access>, address: u32, lane: usize) -> Stop {
        Stop::Fault(Box::new(Fault {
            kind,
            pc: self.control.pc,
            lr: self.slots.lane(self.core.link_register(), lane),
            address,
            access,
            lane: self.lanes[lane],
            call: self.control.call,
        }))
    }
}
