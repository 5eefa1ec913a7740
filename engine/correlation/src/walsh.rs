//! The Walsh-Hadamard transform, which turns a sum over `value ^ guess` into a product.

use leakbench_cpu::{CpuPath, Isa};

use crate::lanes::Lanes;

/// Transforms 16, 64 or 256 entries in place. Doing it twice multiplies them by their number.
#[inline(always)]
pub(crate) fn transform(data: &mut [Lanes], path: CpuPath) {
    // The vectors are named, since compilers tear these butterflies into pieces of mixed widths.
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::*;
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f")]
    fn avx512(data: &mut [Lanes]) {
        passes(data, |a: __m512, b| {
            [_mm512_add_ps(a, b), _mm512_sub_ps(a, b)]
        });
    }
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx")]
    fn avx2(data: &mut [Lanes]) {
        passes(data, |a: __m256, b| {
            [_mm256_add_ps(a, b), _mm256_sub_ps(a, b)]
        });
    }
    match path.isa() {
        // SAFETY: a `CpuPath` exists only for instruction sets that were detected.
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => unsafe { avx512(data) },
        // SAFETY: likewise.
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => unsafe { avx2(data) },
        Isa::Portable => passes(data, |a: Lanes, b| [a + b, a - b]),
    }
}

/// `V` is a vector of floats, of which one or more make an entry.
#[inline(always)]
fn passes<V: Copy>(data: &mut [Lanes], butterfly: impl Fn(V, V) -> [V; 2] + Copy) {
    let (entries, per_entry) = (data.len(), size_of::<Lanes>() / size_of::<V>());
    // SAFETY: entries are floats without padding, and are aligned for the widest vector.
    let vectors = unsafe { data.align_to_mut::<V>().1 };
    pass::<V, 16>(vectors, per_entry, butterfly);
    match entries {
        64 => pass::<V, 4>(vectors, 16 * per_entry, butterfly),
        256 => pass::<V, 16>(vectors, 16 * per_entry, butterfly),
        _ => {}
    }
}

/// Transforms each `N` vectors that lie `stride` apart, in registers.
#[inline(always)]
fn pass<V: Copy, const N: usize>(
    data: &mut [V],
    stride: usize,
    butterfly: impl Fn(V, V) -> [V; 2],
) {
    for block in data.chunks_exact_mut(N * stride) {
        for at in 0..stride {
            let mut held = [block[at]; N];
            for (step, vector) in held.iter_mut().enumerate() {
                *vector = block[at + step * stride];
            }
            for level in 0..N.ilog2() {
                for pair in 0..N / 2 {
                    let low = (pair >> level << (level + 1)) + pair % (1 << level);
                    let high = low + (1 << level);
                    [held[low], held[high]] = butterfly(held[low], held[high]);
                }
            }
            for (step, vector) in held.iter().enumerate() {
                block[at + step * stride] = *vector;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_the_sum_of_signed_entries() {
        let paths = CpuPath::available().into_iter();
        for (path, size) in paths.flat_map(|path| [16_usize, 64, 256].map(|size| (path, size))) {
            let entry = |at: usize| (at * at % 23) as f32;
            let mut data: Vec<_> = (0..size).map(|at| Lanes::splat(entry(at))).collect();
            transform(&mut data, path);
            for (mask, found) in data.iter().enumerate() {
                let sign = |at: usize| 1.0 - 2.0 * ((at & mask).count_ones() % 2) as f32;
                let expected: f32 = (0..size).map(|at| sign(at) * entry(at)).sum();
                assert_eq!(found.0, [expected; 16]);
            }
        }
    }
}
