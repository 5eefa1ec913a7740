//! Finds the events whose sums differ between two tallies.
//!
//! Each statistic is a difference of means over its standard error, with the variance of both tallies
//! taken together. With classes of equal size its tails are no heavier than the normal law's.

use crate::probes::tally::{Entry, Sums};
use crate::{Event, Tally};

#[derive(Clone, Debug)]
pub struct Suspect {
    pub event: Event,
    /// The largest statistic of any bit, of the word's weight, and of how many lanes had the event.
    pub first_order: f64,
    /// The statistic of the variance of a held word's weight.
    pub spread: f64,
}

impl Tally {
    /// Returns the events with a statistic above the threshold, in this tally's order and then the other's.
    pub fn contrast(&self, other: &mut Self, threshold: f64) -> Vec<Suspect> {
        let (mut suspects, mut matched) = (Vec::new(), vec![false; other.events().len()]);
        let (lanes, absent) = ([self.lanes as f64, other.lanes as f64], Sums::default());
        let mut examine = |tally: &Self, index: usize, sums: [&Sums; 2]| {
            let spread = spread(sums);
            let exactly = spread > threshold * threshold;
            let first_order = first_order(sums, lanes, if exactly { 0.0 } else { threshold });
            if first_order.max(spread) > threshold * threshold {
                suspects.push(Suspect {
                    event: tally.events()[index],
                    first_order: first_order.sqrt(),
                    spread: spread.sqrt(),
                });
            }
        };
        let mut expected = 0;
        for (index, event) in self.events().iter().enumerate() {
            let Some(place) = other.find(event.name, expected) else {
                examine(self, index, [&self.sums(index), &absent]);
                continue;
            };
            (matched[place], expected) = (true, place + 1);
            let entry = self.entries[index];
            let is_constant = matches!(entry, Entry::Same { .. }) && self.lanes == other.lanes;
            if !(is_constant && entry == other.entries[place]) {
                examine(self, index, [&self.sums(index), &other.sums(place)]);
            }
        }
        for place in (0..matched.len()).filter(|&place| !matched[place]) {
            examine(other, place, [&absent, &other.sums(place)]);
        }
        suspects
    }
}

/// Leaves out the bits if none of them comes near the threshold.
fn first_order(sums: [&Sums; 2], all_lanes: [f64; 2], threshold: f64) -> f64 {
    let lanes = sums.map(|sums| f64::from(sums.lanes));
    let reach = squared_statistic(all_lanes, lanes, lanes[0] + lanes[1]);
    let weights =
        sums.map(|sums| sums.ones.iter().map(|&ones| u64::from(ones)).sum::<u64>() as f64);
    let squares = (sums[0].squared_weights + sums[1].squared_weights) as f64;
    let word = reach.max(squared_statistic(lanes, weights, squares));
    let bits = (0..32).map(|bit| sums.map(|sums| f64::from(sums.ones[bit])));
    // The same test without its division, which would take most of the time.
    let all = lanes[0] + lanes[1];
    let bound = 0.99 * threshold * threshold * lanes[0] * lanes[1] / all;
    let is_near =
        |[a, b]: [f64; 2]| (a * lanes[1] - b * lanes[0]).powi(2) > bound * (a + b) * (all - a - b);
    if word <= threshold * threshold && !bits.clone().fold(false, |any, ones| any | is_near(ones)) {
        return word;
    }
    bits.map(|ones| squared_statistic(lanes, ones, ones[0] + ones[1]))
        .fold(word, f64::max)
}

/// Tests the square of the weight's distance from its mean.
fn spread(sums: [&Sums; 2]) -> f64 {
    let lanes = sums.map(|sums| f64::from(sums.lanes));
    let [a, b] = sums.map(|sums| sums.held_weights.map(|sum| sum as f64));
    let [first, second, third, fourth]: [f64; 4] = std::array::from_fn(|power| a[power] + b[power]);
    let mean = first / (lanes[0] + lanes[1]);
    let squares = [(a, lanes[0]), (b, lanes[1])]
        .map(|(sums, lanes)| sums[1] - 2.0 * mean * sums[0] + mean * mean * lanes);
    let fourths = fourth - mean * (4.0 * third - mean * (6.0 * second - 3.0 * mean * first));
    squared_statistic(lanes, squares, fourths)
}

/// `squares` is the sum over both classes. The result is 0 if a class is empty or nothing varies.
#[inline(always)]
fn squared_statistic(lanes: [f64; 2], sums: [f64; 2], squares: f64) -> f64 {
    let (all, total) = (lanes[0] + lanes[1], sums[0] + sums[1]);
    let difference = sums[0] * lanes[1] - sums[1] * lanes[0];
    let scatter = squares * all - total * total;
    // Of whole numbers, one that differs from the rest makes a scatter of nearly `all`; less is rounding.
    if lanes[0] * lanes[1] > 0.0 && scatter > all / 4.0 {
        difference * difference * all / (lanes[0] * lanes[1] * scatter)
    } else {
        0.0
    }
}
