//! The probe that reads each lane's word at chosen events.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::Grid;
use super::events::{Event, Sink};
use crate::Component;
use crate::pool::{Pool, Word};

/// The first three are indexed by chosen event, then by lane.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    /// The bits that flip, or that are set.
    pub leaked: Vec<u32>,
    /// The word that the component holds afterwards.
    pub held: Vec<u32>,
    /// Whether the lane had the event.
    pub reached: Vec<bool>,
    /// For each lane, the bytes that it passed to the watched function, end to end.
    pub captured: Vec<Vec<u8>>,
}

/// What the readers of one run share.
pub struct Form<'a> {
    pub rows: FxHashMap<u64, usize>,
    pub lanes: usize,
    pub capture_at: Option<u32>,
    pub leaked: Grid<'a, u32>,
    pub held: Grid<'a, u32>,
    pub reached: Grid<'a, bool>,
    pub captured: Mutex<&'a mut [Vec<u8>]>,
}

pub struct Reader<'a> {
    pub form: &'a Form<'a>,
    pub lanes: Vec<usize>,
}

impl Sink for Reader<'_> {
    fn select(&self, lanes: &[usize]) -> Self {
        Self {
            form: self.form,
            lanes: lanes.iter().map(|&lane| self.lanes[lane]).collect(),
        }
    }

    fn wants(&self, _component: Component) -> bool {
        true
    }

    #[inline]
    fn flips(&mut self, event: Event, old: Word, new: Word, pool: &Pool) {
        let Some(row) = self.form.rows.get(&event.name) else {
            return;
        };
        for (lane, number) in self.lanes.iter().enumerate() {
            let (offset, held) = (row * self.form.lanes + number, pool.lane(new, lane));
            // SAFETY: this is one of this group's lanes, and a lane belongs to one group.
            unsafe {
                self.form.leaked.part(offset, 1)[0] = pool.lane(old, lane) ^ held;
                self.form.held.part(offset, 1)[0] = held;
                self.form.reached.part(offset, 1)[0] = true;
            }
        }
    }

    fn captures_at(&self, address: u32) -> bool {
        self.form.capture_at == Some(address)
    }

    fn capture(&mut self, lane: usize, bytes: &[u8]) {
        let mut captured = self.form.captured.lock().expect("no other thread panicked");
        captured[self.lanes[lane]].extend(bytes);
    }
}
