//! The probe of a single stepped processor: noise-free samples, for as long as they are wanted.

use super::{Change, Probe};
use crate::pool::{Pool, Word};
use crate::{Component, Weights};

#[derive(Clone)]
pub struct Signal {
    weights: Weights,
    sampling: bool,
    sum: u32,
    pub samples: Vec<f32>,
}

impl Signal {
    pub fn new(weights: Weights) -> Self {
        Self {
            weights,
            sampling: false,
            sum: 0,
            samples: Vec::new(),
        }
    }
}

impl Probe for Signal {
    fn select(&self, _lanes: &[usize]) -> Self {
        self.clone()
    }

    fn wants(&self, component: Component) -> bool {
        self.weights.need(component)
    }

    #[inline]
    fn replace(&mut self, change: Change, old: Word, new: Word, pool: &Pool) {
        if self.sampling {
            let flips = pool.lane(old, 0) ^ pool.lane(new, 0);
            self.sum += self.weights.multiples[change.component as usize] * flips.count_ones();
        }
    }

    fn weigh(&mut self, component: Component, word: Word, pool: &Pool) {
        self.sum += self.weights.multiples[component as usize] * pool.lane(word, 0).count_ones();
    }

    fn set_sampling(&mut self, sampling: bool) {
        self.sampling = sampling;
        if !sampling {
            self.sum = 0;
        }
    }

    fn end_sample(&mut self, _pool: &Pool) {
        self.samples
            .push((f64::from(std::mem::take(&mut self.sum)) * self.weights.unit) as f32);
    }
}
