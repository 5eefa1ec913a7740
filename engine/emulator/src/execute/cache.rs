//! The Cortex-A9's level 1 data cache, as on the Zynq-7000: 32 KiB, 4 ways, round-robin replacement.

use crate::row::Row;

const LINE_BYTES: u32 = 32;
const SETS: usize = 256;
const WAYS: usize = 4;
/// About the latency of a hit in the level 2 cache.
const MISS_CYCLES: u32 = 25;

/// Lines are numbered from 1, so that 0 is an empty way.
pub struct Cache {
    width: usize,
    /// For each set that was used, one row of lines per way, the newest first.
    sets: Vec<Row>,
    /// For each set, a line that every lane is known to hold.
    common: Vec<u32>,
    /// The cycles that each lane has waited.
    pub stalls: Vec<u32>,
}

impl Cache {
    pub fn empty(width: usize) -> Self {
        Self {
            width,
            sets: vec![Row::default(); SETS],
            common: vec![0; SETS],
            stalls: vec![0; width],
        }
    }

    pub fn select(&self, lanes: &[usize]) -> Self {
        let sets = self
            .sets
            .iter()
            .map(|set| set.select(self.width, lanes))
            .collect();
        Self {
            width: lanes.len(),
            sets,
            common: self.common.clone(),
            stalls: lanes.iter().map(|&lane| self.stalls[lane]).collect(),
        }
    }

    pub fn touch_shared(&mut self, address: u32) {
        let line = address / LINE_BYTES + 1;
        if self.common[line as usize % SETS] != line {
            for lane in 0..self.width {
                self.touch(lane, line);
            }
            self.common[line as usize % SETS] = line;
        }
    }

    pub fn touch_each(&mut self, addresses: &[u32]) {
        for (lane, address) in addresses.iter().enumerate() {
            self.touch(lane, address / LINE_BYTES + 1);
        }
    }

    fn touch(&mut self, lane: usize, line: u32) {
        let set = &mut self.sets[line as usize % SETS];
        if set.is_empty() {
            *set = Row::zeros(WAYS * self.width);
        }
        if (0..WAYS).all(|way| set[way * self.width + lane] != line) {
            (0..WAYS).fold(line, |newer, way| {
                std::mem::replace(&mut set[way * self.width + lane], newer)
            });
            self.common[line as usize % SETS] = 0;
            self.stalls[lane] = self.stalls[lane].saturating_add(MISS_CYCLES);
        }
    }
}
