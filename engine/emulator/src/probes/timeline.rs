//! The probe that follows one lane and names the instructions behind each sample.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::{Change, Probe};
use crate::Component;
use crate::pool::{Pool, Word};

const NOBODY: i64 = -1;

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The address of each sample's instruction.
    pub addresses: Vec<i64>,
    /// For each component, the instruction that left the value replaced in each sample, or -1.
    pub earlier: [Vec<i64>; Component::COUNT],
}

#[derive(Clone)]
pub struct Follower<'a> {
    finished: &'a Mutex<Timeline>,
    timeline: Timeline,
    sampling: bool,
    address: i64,
    row_writers: [i64; 256],
    cell_writers: FxHashMap<u32, i64>,
    earlier: [i64; Component::COUNT],
}

impl<'a> Follower<'a> {
    pub fn new(finished: &'a Mutex<Timeline>) -> Self {
        let (timeline, cell_writers) = Default::default();
        Self {
            finished,
            timeline,
            sampling: false,
            address: NOBODY,
            row_writers: [NOBODY; 256],
            cell_writers,
            earlier: [NOBODY; Component::COUNT],
        }
    }
}

impl Probe for Follower<'_> {
    fn select(&self, _lanes: &[usize]) -> Self {
        self.clone()
    }

    fn wants(&self, _component: Component) -> bool {
        true
    }

    fn replace(&mut self, change: Change, _old: Word, _new: Word, _pool: &Pool) {
        let writer = match change.component {
            Component::MemoryCell => self.cell_writers.entry(change.place).or_insert(NOBODY),
            _ => &mut self.row_writers[change.place as usize],
        };
        let writer = std::mem::replace(writer, self.address);
        let earlier = &mut self.earlier[change.component as usize];
        // Of two changes in one cycle, the first says more: the second usually follows this same instruction.
        if self.sampling && *earlier == NOBODY {
            *earlier = writer;
        }
    }

    fn inherit(&mut self, heir: Change, from: Change) {
        self.row_writers[heir.place as usize] = self.row_writers[from.place as usize];
    }

    fn set_sampling(&mut self, sampling: bool) {
        self.sampling = sampling;
    }

    fn end_sample(&mut self, _pool: &Pool) {
        self.timeline.addresses.push(self.address);
        for (column, earlier) in self.timeline.earlier.iter_mut().zip(&mut self.earlier) {
            column.push(std::mem::replace(earlier, NOBODY));
        }
    }

    fn begin_call(&mut self, _number: usize, _recorded: bool) {
        self.row_writers.fill(NOBODY);
    }

    fn begin_instruction(&mut self, address: u32) {
        self.address = address.into();
    }

    fn finish(&mut self) {
        *self.finished.lock().expect("no other thread panicked") =
            std::mem::take(&mut self.timeline);
    }
}
