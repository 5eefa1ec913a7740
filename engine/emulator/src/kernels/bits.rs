//! Counts, for each of a word's 32 bits, the lanes in which it is set.
//!
//! Vectors are summed by adders that work on all bits at once (Harley and Seal). Their sum is kept as planes:
//! plane p holds bit p of every count. Only then are the counts pulled apart.

use super::source::Source;
use super::vector::Vector;
use crate::pool::Lanes;

/// The sum of the fourth powers of so many weights fits a word.
pub const MOST_COUNTED_LANES: usize = 2048;
/// Vectors that one tree of adders takes.
const TREE: usize = 4;
/// Vectors in a sum. Four of its counts must fit a byte.
const SUMMED: usize = 32;
const _: () = assert!(cfg!(target_endian = "little"));

#[derive(Clone, Copy, Debug, Default)]
pub struct BitCounts {
    /// In the order of `place_of_bit`.
    pub ones: [u16; 32],
    /// The sum over the lanes of the square of a word's weight.
    pub squared_weights: u32,
}

impl BitCounts {
    pub fn of_same(word: u32, lanes: u32) -> Self {
        let mut counts = Self::default();
        count_word(&mut counts, word);
        Self {
            ones: counts.ones.map(|one| one * lanes as u16),
            squared_weights: counts.squared_weights * lanes,
        }
    }
}

/// Where a bit's count is kept.
pub const fn place_of_bit(bit: usize) -> usize {
    let (byte, bit) = (bit / 8, bit % 8);
    bit / 4 * 16 + byte % 2 * 8 + bit % 4 * 2 + byte / 2
}

/// Counts the bits in which a row differs from another word.
#[inline(always)]
pub fn count_flips<V: Vector>(row: &[u32], other: Lanes) -> BitCounts {
    let (mut counts, other) = (BitCounts::default(), Source::new(other));
    let (whole, rest) = row.split_at(row.len() - row.len() % (TREE * V::WORDS));
    let mut lane = 0;
    for words in whole.chunks(SUMMED * V::WORDS) {
        let mut sum = Sum::<V>::new();
        for words in words.chunks_exact(TREE * V::WORDS) {
            let mut flips = [V::splat(0); TREE];
            for (index, flips) in flips.iter_mut().enumerate() {
                *flips = V::load(&words[index * V::WORDS..]).xor(other.vector(lane));
                lane += V::WORDS;
            }
            sum.add(flips);
        }
        sum.add_to(&mut counts);
    }
    for (lane, word) in (lane..).zip(rest) {
        count_word(&mut counts, word ^ other.lane(lane));
    }
    counts
}

/// The sums over the lanes of the first four powers of a word's weight.
#[inline(always)]
pub fn weight_powers<V: Vector>(row: &[u32]) -> [u32; 4] {
    let (vectors, mut sums) = (row.chunks_exact(V::WORDS), [V::splat(0); 4]);
    let rest = vectors.remainder();
    for words in vectors {
        let weight = V::load(words).weights();
        let square = weight.multiply(weight);
        let powers = [
            weight,
            square,
            square.multiply(weight),
            square.multiply(square),
        ];
        for (sum, power) in sums.iter_mut().zip(powers) {
            *sum = sum.add(power);
        }
    }
    let mut totals = [
        total(sums[0]),
        total(sums[1]),
        total(sums[2]),
        total(sums[3]),
    ];
    for word in rest {
        for (total, exponent) in totals.iter_mut().zip(1..) {
            *total += word.count_ones().pow(exponent);
        }
    }
    totals
}

#[inline(always)]
fn count_word(counts: &mut BitCounts, word: u32) {
    const BITS: [u32; 32] = {
        let (mut bits, mut bit) = ([0; 32], 0);
        while bit < 32 {
            bits[place_of_bit(bit)] = 1 << bit;
            bit += 1;
        }
        bits
    };
    for (count, bit) in counts.ones.iter_mut().zip(BITS) {
        *count += u16::from(word & bit != 0);
    }
    counts.squared_weights += word.count_ones().pow(2);
}

struct Sum<V> {
    planes: [V; 8],
    squared_weights: V,
}

impl<V: Vector> Sum<V> {
    const PLANES: usize = SUMMED.ilog2() as usize + 1;

    #[inline(always)]
    fn new() -> Self {
        Self {
            planes: [V::splat(0); 8],
            squared_weights: V::splat(0),
        }
    }

    #[inline(always)]
    fn add(&mut self, vectors: [V; TREE]) {
        for vector in vectors {
            let weights = vector.weights();
            self.squared_weights = self.squared_weights.add(weights.multiply(weights));
        }
        let first = full_adder(&mut self.planes[0], vectors[0], vectors[1]);
        let second = full_adder(&mut self.planes[0], vectors[2], vectors[3]);
        let mut carry = full_adder(&mut self.planes[1], first, second);
        for plane in &mut self.planes[2..Self::PLANES] {
            (*plane, carry) = (plane.xor(carry), plane.and(carry));
        }
    }

    #[inline(always)]
    fn add_to(self, counts: &mut BitCounts) {
        // Transposing each 8 by 8 bits leaves in byte j of vector r the count of bit 8j + r.
        let mut bytes = self.planes;
        transpose_step(&mut bytes, 1, 0x5555_5555);
        transpose_step(&mut bytes, 2, 0x3333_3333);
        transpose_step(&mut bytes, 4, 0x0f0f_0f0f);
        let (halves, even_bytes) = (counts.ones.as_chunks_mut::<16>().0, V::splat(0x00ff_00ff));
        for (counts, bytes) in halves.iter_mut().zip(bytes.as_chunks::<4>().0) {
            let sums = add_pairs(add_pairs(bytes[0], bytes[2]), add_pairs(bytes[1], bytes[3]));
            for (counts, sums) in counts
                .as_chunks_mut::<8>()
                .0
                .iter_mut()
                .zip([sums, sums.right(8)])
            {
                // SAFETY: both types are 16 bytes, and any bits are valid in them.
                let sums: [u16; 8] = unsafe { std::mem::transmute(sums.and(even_bytes).fold()) };
                for (count, sum) in counts.iter_mut().zip(sums) {
                    *count += sum;
                }
            }
        }
        counts.squared_weights += total(self.squared_weights);
    }
}

/// Returns the carry.
#[inline(always)]
fn full_adder<V: Vector>(sum: &mut V, a: V, b: V) -> V {
    let carry = a.and(b).or(sum.and(a.xor(b)));
    *sum = sum.xor(a).xor(b);
    carry
}

#[inline(always)]
fn transpose_step<V: Vector>(rows: &mut [V; 8], distance: usize, low_bits: u32) {
    let (low, high) = (V::splat(low_bits), V::splat(!low_bits));
    for row in 0..8 {
        if row & distance == 0 {
            let (a, b) = (rows[row], rows[row + distance]);
            rows[row] = a.and(low).or(b.left(distance as u32).and(high));
            rows[row + distance] = a.right(distance as u32).and(low).or(b.and(high));
        }
    }
}

/// Halves the words of two vectors by adding them, and interleaves what is left.
#[inline(always)]
fn add_pairs<V: Vector>(a: V, b: V) -> V {
    let [low, high] = a.interleave(b);
    low.add(high)
}

#[inline(always)]
fn total<V: Vector>(vector: V) -> u32 {
    vector.fold().iter().sum()
}
