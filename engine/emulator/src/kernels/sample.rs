//! Turns all the changes of one cycle into a sample of each lane, in one pass that stores nothing else.

use leakbench_cpu::{CACHE_LINE_BYTES, gaussian};

use super::vector::Vector;
use crate::pool::{BLOCK_LANES, Lanes, Pool, Word};

/// Vectors whose sums are kept in registers.
const VECTORS: usize = 4;

/// The bits in which a row differs from another word, times a weight below 2^15.
#[derive(Clone, Copy)]
struct Term {
    row: Word,
    other: Word,
    weight: u32,
}

/// The leakage of one cycle. `common` is the part that is the same in all lanes.
#[derive(Clone, Default)]
pub struct Signal {
    common: u32,
    terms: Vec<Term>,
}

impl Signal {
    #[inline(always)]
    pub fn add_distance(&mut self, old: Word, new: Word, weight: u32) {
        // Numbers sort before rows.
        let (other, row) = (old.min(new), old.max(new));
        match (row.number(), other.number()) {
            (Some(a), Some(b)) => self.common += weight * (a ^ b).count_ones(),
            _ if row == other => {}
            _ => self.terms.push(Term { row, other, weight }),
        }
    }

    /// Whether the signal of some lane is above a limit.
    pub fn exceeds(&self, limit: u32, pool: &Pool) -> bool {
        let total = |bits: &dyn Fn(&Term) -> u32| {
            let terms = self.terms.iter().map(|term| term.weight * bits(term));
            self.common + terms.sum::<u32>()
        };
        let flips = |term: &Term, lane| pool.lane(term.row, lane) ^ pool.lane(term.other, lane);
        total(&|_| u32::BITS) > limit
            && (0..pool.width()).any(|lane| total(&|term| flips(term, lane).count_ones()) > limit)
    }

    pub fn clear(&mut self) {
        self.common = 0;
        self.terms.clear();
    }
}

/// Rounds `gain * signal + noise` into `to`, which has whole blocks.
///
/// A batch is too large to stay in the cache, and reading each line before overwriting it would double the
/// traffic. So `streamed` writes past the cache. It needs whole lines, and `finish_streaming` must follow.
#[inline(always)]
pub fn sample<V: Vector>(
    to: &mut [i16],
    streamed: bool,
    signal: &Signal,
    pool: &Pool,
    noise: &[u32],
    gain: f32,
) {
    assert!(!streamed || can_stream(to));
    let blocks = to.as_chunks_mut::<BLOCK_LANES>().0.iter_mut();
    for (block, (to, noise)) in blocks.zip(noise.as_chunks::<BLOCK_LANES>().0).enumerate() {
        let mut words = [0; BLOCK_LANES];
        for (part, words) in words.chunks_exact_mut(VECTORS * V::WORDS).enumerate() {
            let first = block * BLOCK_LANES + part * words.len();
            let mut sums = [V::splat(signal.common); VECTORS];
            for term in &signal.terms {
                add_term(&mut sums, term, pool, first);
            }
            for (index, sum) in sums.into_iter().enumerate() {
                sum.store(&mut words[index * V::WORDS..]);
            }
        }
        let mut rounded = [0; BLOCK_LANES];
        for lane in 0..BLOCK_LANES {
            rounded[lane] =
                gaussian::round(gain * words[lane] as i32 as f32 + f32::from_bits(noise[lane]));
        }
        if !streamed {
            *to = rounded;
            continue;
        }
        for index in 0..size_of_val(to) / size_of::<V>() {
            // SAFETY: both blocks are whole vectors, any bits are valid in one, and `to` is aligned.
            unsafe {
                let vector = rounded.as_ptr().cast::<V>().add(index).read_unaligned();
                vector.stream(to.as_mut_ptr().cast::<V>().add(index));
            }
        }
    }
}

pub fn can_stream(to: &[i16]) -> bool {
    to.len().is_multiple_of(BLOCK_LANES) && to.as_ptr().addr().is_multiple_of(CACHE_LINE_BYTES)
}

/// Orders this thread's streamed values before its later writes.
pub fn finish_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}

#[inline(always)]
fn add_term<V: Vector>(sums: &mut [V; VECTORS], term: &Term, pool: &Pool, first: usize) {
    let Lanes::Each(row) = pool.lanes(term.row) else {
        unreachable!("a term has a row")
    };
    let (lanes, weight) = (first..first + VECTORS * V::WORDS, V::splat(term.weight));
    let (row, mut flips) = (&row[lanes.clone()], [weight; VECTORS]);
    match pool.lanes(term.other) {
        Lanes::Same(number) => flips = [V::splat(number); VECTORS],
        Lanes::Each(other) => {
            let other = &other[lanes];
            for (index, flips) in flips.iter_mut().enumerate() {
                *flips = V::load(&other[index * V::WORDS..]);
            }
        }
    }
    for (index, sum) in sums.iter_mut().enumerate() {
        let flips = flips[index].xor(V::load(&row[index * V::WORDS..]));
        *sum = sum.add(flips.weights().multiply(weight));
    }
}
