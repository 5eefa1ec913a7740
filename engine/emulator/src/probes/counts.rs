//! The probe that counts each component's bits at chosen samples.

use super::{Change, Grid, Probe};
use crate::Component;
use crate::pool::{Pool, Word};

/// What the counters of one run share.
pub struct Sheet<'a> {
    /// Each chosen sample with its column, in rising order.
    pub chosen: Vec<(u64, usize)>,
    pub lanes: usize,
    /// Indexed by component, lane and column.
    pub counts: Grid<'a, u8>,
}

pub struct Counter<'a> {
    sheet: &'a Sheet<'a>,
    lanes: Vec<usize>,
    sampling: bool,
    position: u64,
    ahead: &'a [(u64, usize)],
}

impl<'a> Counter<'a> {
    pub fn new(sheet: &'a Sheet<'a>, lanes: Vec<usize>) -> Self {
        Self {
            sheet,
            lanes,
            sampling: false,
            position: 0,
            ahead: &sheet.chosen,
        }
    }

    fn add(&self, component: Component, bits: impl Fn(usize) -> u32) {
        let columns = self
            .ahead
            .iter()
            .take_while(|(sample, _)| self.sampling && *sample == self.position);
        for (_, column) in columns {
            for (lane, number) in self.lanes.iter().enumerate() {
                let offset = (component as usize * self.sheet.lanes + number)
                    * self.sheet.chosen.len()
                    + column;
                // SAFETY: this is one of this group's lanes, and a lane belongs to one group.
                let count = unsafe { &mut self.sheet.counts.part(offset, 1)[0] };
                *count = count.saturating_add(bits(lane).count_ones() as u8);
            }
        }
    }
}

impl Probe for Counter<'_> {
    fn select(&self, lanes: &[usize]) -> Self {
        Self {
            lanes: lanes.iter().map(|&lane| self.lanes[lane]).collect(),
            ..*self
        }
    }

    fn wants(&self, _component: Component) -> bool {
        true
    }

    fn replace(&mut self, change: Change, old: Word, new: Word, pool: &Pool) {
        self.add(change.component, |lane| {
            pool.lane(old, lane) ^ pool.lane(new, lane)
        });
    }

    fn weigh(&mut self, component: Component, word: Word, pool: &Pool) {
        self.add(component, |lane| pool.lane(word, lane));
    }

    fn set_sampling(&mut self, sampling: bool) {
        self.sampling = sampling;
    }

    fn end_sample(&mut self, _pool: &Pool) {
        self.position += 1;
        while self
            .ahead
            .first()
            .is_some_and(|(sample, _)| *sample < self.position)
        {
            self.ahead = &self.ahead[1..];
        }
    }
}
