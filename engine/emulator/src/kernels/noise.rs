//! Gaussian noise that depends only on the seed, the trace and the sample.
//!
//! Philox4x32-10 starts a fresh SFC32 stream for each block of each trace, and Box and Muller's transform
//! turns two of its words into two samples.

use leakbench_cpu::gaussian;

/// Samples that share one stream.
pub const BLOCK: u64 = 1024;

/// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
pub fn philox(key: u64, index: u64, block: u64) -> [u32; 4] {
    let halves = |value: u64| (value as u32, (value >> 32) as u32);
    let ((mut key0, mut key1), (mut x0, mut x1), (mut x2, mut x3)) =
        (halves(key), halves(index), halves(block));
    for _ in 0..10 {
        let (low0, high0) = halves(0xd251_1f53 * u64::from(x0));
        let (low2, high2) = halves(0xcd9e_8d57 * u64::from(x2));
        (x0, x1, x2, x3) = (high2 ^ x1 ^ key0, low2, high0 ^ x3 ^ key1, low0);
        (key0, key1) = (
            key0.wrapping_add(0x9e37_79b9),
            key1.wrapping_add(0xbb67_ae85),
        );
    }
    [x0, x1, x2, x3]
}

/// Takes two steps of each lane's SFC32 (Doty-Humphrey's PractRand), whose state is `a`, `b` and `c`.
#[inline(always)]
fn draw(
    a: &mut [u32],
    b: &mut [u32],
    c: &mut [u32],
    counter: u32,
    first: &mut [u32],
    second: &mut [u32],
) {
    for ((((a, b), c), first), second) in a.iter_mut().zip(b).zip(c).zip(first).zip(second) {
        let mut step = |counter: u32| {
            let word = a.wrapping_add(*b).wrapping_add(counter);
            (*a, *b, *c) = (
                *b ^ (*b >> 9),
                c.wrapping_add(*c << 3),
                c.rotate_left(21).wrapping_add(word),
            );
            word
        };
        *first = step(counter);
        *second = step(counter + 1);
    }
}

/// Takes two steps of each lane's stream, and leaves the bits of two independent `f32` normals.
#[inline(always)]
pub fn draw_normals(
    stream: [&mut [u32]; 3],
    counter: u32,
    first: &mut [u32],
    second: &mut [u32],
    deviation: f32,
) {
    // Three loops, because the processor overlaps short dependency chains better than one long one.
    let [a, b, c] = stream;
    draw(a, b, c, counter, first, second);
    for word in first.iter_mut() {
        *word = gaussian::minus_log_uniform(*word).to_bits();
    }
    for (first, second) in first.iter_mut().zip(second) {
        let [even, odd] = gaussian::pair(f32::from_bits(*first), *second, deviation);
        (*first, *second) = (even.to_bits(), odd.to_bits());
    }
}

/// Rounds `gain * signal + noise` into `to`. Returns the largest signal, and clears the signal's row.
#[inline(always)]
pub fn quantise(to: &mut [i16], signal: &mut [u32], noise: &[u32], gain: f32) -> u32 {
    let mut largest = 0;
    for ((sample, signal), &noise) in to.iter_mut().zip(signal).zip(noise) {
        largest = largest.max(*signal);
        *sample = gaussian::round(gain * *signal as i32 as f32 + f32::from_bits(noise));
        *signal = 0;
    }
    largest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_the_published_answers() {
        assert_eq!(
            philox(0, 0, 0),
            [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
        );
        assert_eq!(
            philox(u64::MAX, u64::MAX, u64::MAX),
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
        );
    }
}
