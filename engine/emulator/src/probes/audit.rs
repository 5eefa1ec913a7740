//! The probe that compares branches, addresses and variable-time operands across all lanes of a run.
//!
//! An execution is named by its chain of calls and by how often its instruction has run within the
//! innermost one. Lanes on the same path agree on these names, so their first difference is always found,
//! and lanes that have parted still line up wherever their paths meet again.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Observation, Probe};

/// Observations that a group collects before it takes the lock.
const BATCH: usize = 4096;
/// How many calls a single return may unwind, as after a far branch that is written as a call.
const DEEPEST_UNWIND: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DependenceKind {
    Branch,
    Address,
    VariableTime,
}

impl DependenceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Branch => "branch",
            Self::Address => "address",
            Self::VariableTime => "variable-time",
        }
    }
}

/// An instruction that did not behave alike in all lanes.
#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    pub kind: DependenceKind,
    pub address: u32,
    /// Executions in which it differed.
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Execution {
    /// A hash of the chain of calls. A collision could add a finding, but never hide one.
    context: u64,
    address: u32,
    repetition: u32,
}

/// An execution, and which of its observations is meant.
type Key = (Execution, DependenceKind, u8);

#[derive(Default)]
pub struct Ledger(Mutex<FxHashMap<Key, Observation>>);

impl Ledger {
    pub fn dependences(self) -> Vec<Dependence> {
        let mut found: BTreeMap<_, FxHashSet<Execution>> = BTreeMap::new();
        for ((execution, kind, _), seen) in self.0.into_inner().expect("no other thread panicked") {
            if seen.lowest != seen.highest {
                found
                    .entry((execution.address, kind))
                    .or_default()
                    .insert(execution);
            }
        }
        found
            .into_iter()
            .map(|((address, kind), executions)| Dependence {
                kind,
                address,
                count: executions.len(),
            })
            .collect()
    }
}

#[derive(Clone, Default)]
struct Frame {
    context: u64,
    return_address: u32,
    repetitions: FxHashMap<u32, u32>,
}

pub struct Auditor<'a> {
    ledger: &'a Ledger,
    pending: Vec<(Key, Observation)>,
    /// Empty in a call that is not recorded.
    frames: Vec<Frame>,
    address: u32,
    /// The present execution, once it has needed a name, and its observations so far.
    present: Option<(Execution, u8)>,
}

impl<'a> Auditor<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        Self {
            ledger,
            pending: Vec::new(),
            frames: Vec::new(),
            address: 0,
            present: None,
        }
    }

    fn name(&mut self) -> Option<&mut (Execution, u8)> {
        let frame = self.frames.last_mut()?;
        Some(self.present.get_or_insert_with(|| {
            let repetition = frame.repetitions.entry(self.address).or_default();
            *repetition += 1;
            (
                Execution {
                    context: frame.context,
                    address: self.address,
                    repetition: *repetition,
                },
                0,
            )
        }))
    }

    fn flush(&mut self) {
        let Ok(mut ledger) = self.ledger.0.lock() else {
            return;
        };
        for (key, observation) in self.pending.drain(..) {
            let seen = ledger.entry(key).or_insert(observation);
            seen.lowest = seen.lowest.min(observation.lowest);
            seen.highest = seen.highest.max(observation.highest);
        }
    }
}

impl Drop for Auditor<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Probe for Auditor<'_> {
    const WATCHES: bool = false;
    const AUDITS: bool = true;

    fn select(&self, _lanes: &[usize]) -> Self {
        Self {
            pending: Vec::new(),
            frames: self.frames.clone(),
            ..*self
        }
    }

    fn begin_call(&mut self, number: usize, recorded: bool) {
        self.frames.clear();
        self.frames.extend(recorded.then(|| Frame {
            context: mix(number as u64),
            ..Frame::default()
        }));
    }

    fn begin_instruction(&mut self, address: u32) {
        self.address = address;
        self.present = None;
    }

    fn called(&mut self, return_address: u32) {
        if let Some(&mut (call, _)) = self.name() {
            let context =
                mix(call.context ^ mix(u64::from(call.address) << 32 | u64::from(call.repetition)));
            self.frames.push(Frame {
                context,
                return_address,
                ..Frame::default()
            });
        }
    }

    fn jumped(&mut self, address: u32) {
        let mut callees = self.frames.iter().skip(1).rev().take(DEEPEST_UNWIND);
        if let Some(depth) = callees.position(|frame| frame.return_address == address) {
            self.frames.truncate(self.frames.len() - depth - 1);
        }
    }

    fn observe(&mut self, observation: Observation) {
        let Some((execution, count)) = self.name() else {
            return;
        };
        *count += 1;
        let key = (*execution, observation.kind, *count);
        self.pending.push((key, observation));
        if self.pending.len() == BATCH {
            self.flush();
        }
    }
}

/// The output function of SplitMix64.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
