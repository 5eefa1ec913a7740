//! Sums of each net's toggles in chosen cycles, by class, from which a leak is traced to its nets.

use crate::word::Word;

/// The sums of a net's toggle count and of its square.
pub const MOMENTS: usize = 2;
/// A net toggles once per unit of logic depth at most, and counts wrap at 256.
const PLANES: usize = 8;

/// Indexed by net, then class.
pub type NetMoments = Vec<[[u64; MOMENTS]; 2]>;

/// Each net's toggle count in one cycle.
pub struct NetCounters(Vec<[Word; PLANES]>);

impl NetCounters {
    pub fn new(nets: usize) -> Self {
        Self(vec![[Word::ZERO; PLANES]; nets])
    }

    #[inline(always)]
    pub fn add(&mut self, net: usize, toggles: Word) {
        let mut carry = toggles;
        for plane in self.0.get_mut(net).into_iter().flatten() {
            if !carry.any() {
                break;
            }
            (*plane, carry) = (*plane ^ carry, *plane & carry);
        }
    }

    #[inline(always)]
    pub fn moments(&self, classes: [Word; 2]) -> NetMoments {
        let mut moments = vec![[[0; MOMENTS]; 2]; self.0.len()];
        for (counter, by_class) in self.0.iter().zip(&mut moments) {
            for (bit, &plane) in counter.iter().enumerate().filter(|(_, plane)| plane.any()) {
                for (sums, class) in by_class.iter_mut().zip(classes) {
                    sums[0] += (plane & class).count() << bit;
                    sums[1] += sum_over(counter, plane & class) << bit;
                }
            }
        }
        moments
    }
}

/// The sum of a bit-sliced number over some lanes.
#[inline(always)]
fn sum_over(planes: &[Word], lanes: Word) -> u64 {
    let mut sum = 0;
    for (bit, &plane) in planes.iter().enumerate() {
        sum += (plane & lanes).count() << bit;
    }
    sum
}

pub fn merge(into: &mut [NetMoments], other: &[NetMoments]) {
    for (into, other) in into.iter_mut().zip(other) {
        let addends = other.as_flattened().as_flattened();
        for (sum, addend) in into
            .as_flattened_mut()
            .as_flattened_mut()
            .iter_mut()
            .zip(addends)
        {
            *sum += addend;
        }
    }
}
