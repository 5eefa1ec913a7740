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

/// Lanes that go through each stage together, so that their long chains of dependencies overlap.
const TOGETHER: usize = 32;
type Words = [u32; TOGETHER];

/// One step of SFC32 (Doty-Humphrey's PractRand), whose state is `a`, `b` and `c`.
#[inline(always)]
fn step([a, b, c]: &mut [Words; 3], counter: u32) -> Words {
    let mut words = [0; TOGETHER];
    for lane in 0..TOGETHER {
        words[lane] = a[lane].wrapping_add(b[lane]).wrapping_add(counter);
        (a[lane], b[lane], c[lane]) = (
            b[lane] ^ (b[lane] >> 9),
            c[lane].wrapping_add(c[lane] << 3),
            c[lane].rotate_left(21).wrapping_add(words[lane]),
        );
    }
    words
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
    let [a, b, c] = stream.map(|row| row.as_chunks_mut::<TOGETHER>().0);
    let (first, second) = (
        first.as_chunks_mut::<TOGETHER>().0,
        second.as_chunks_mut::<TOGETHER>().0,
    );
    // Two loops, because the processor overlaps short chains better than one long one.
    for ((((a, b), c), first), second) in a
        .iter_mut()
        .zip(b)
        .zip(c)
        .zip(&mut *first)
        .zip(&mut *second)
    {
        let mut state = [*a, *b, *c];
        let mut radii = step(&mut state, counter);
        let angles = step(&mut state, counter + 1);
        for radius in &mut radii {
            *radius = gaussian::minus_log_uniform(*radius).to_bits();
        }
        ([*a, *b, *c], *first, *second) = (state, radii, angles);
    }
    for (first, second) in first.iter_mut().zip(second) {
        let (mut evens, mut odds) = (*first, *second);
        for (first, second) in evens.iter_mut().zip(&mut odds) {
            let [even, odd] = gaussian::pair(f32::from_bits(*first), *second, deviation);
            (*first, *second) = (even.to_bits(), odd.to_bits());
        }
        (*first, *second) = (evens, odds);
    }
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
