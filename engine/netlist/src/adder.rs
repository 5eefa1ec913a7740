//! Carry-save addition into the planes of a bit-sliced counter.

use leakbench_cpu::Arithmetic;

use crate::word::Word;

pub const ADDENDS: usize = 8;
pub const PLANES_PER_ADDER: usize = 3;

/// Adds eight words, each the XOR of two or with `INVERT` its complement, to three planes.
/// Returns the carry out of the third.
#[inline(always)]
pub fn add_eight<const INVERT: bool>(
    arithmetic: Arithmetic,
    [ones, twos, fours]: &mut [Word; PLANES_PER_ADDER],
    addend: impl Fn(usize) -> [Word; 2],
) -> Word {
    let first = add_two::<INVERT>(arithmetic, ones, addend(0), addend(1));
    let second = add_two::<INVERT>(arithmetic, ones, addend(2), addend(3));
    let low_four = carry_save(arithmetic, twos, first, second);
    let third = add_two::<INVERT>(arithmetic, ones, addend(4), addend(5));
    let fourth = add_two::<INVERT>(arithmetic, ones, addend(6), addend(7));
    let high_four = carry_save(arithmetic, twos, third, fourth);
    carry_save(arithmetic, fours, low_four, high_four)
}

#[inline(always)]
fn carry_save(arithmetic: Arithmetic, plane: &mut Word, a: Word, b: Word) -> Word {
    add_two::<false>(arithmetic, plane, [a, Word::ZERO], [b, Word::ZERO])
}

/// Adds two addends to a plane, and returns the carry.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn add_two<const INVERT: bool>(
    arithmetic: Arithmetic,
    plane: &mut Word,
    a: [Word; 2],
    b: [Word; 2],
) -> Word {
    #[cfg(target_arch = "x86_64")]
    if arithmetic.isa() == leakbench_cpu::Isa::Avx512 {
        // SAFETY: only the AVX-512 path has this `Arithmetic`.
        return unsafe { add_two_avx512::<INVERT>(plane, a, b) };
    }
    let (before, first) = (*plane, a[0] ^ a[1] ^ Word::splat(INVERT));
    let either = a[0] ^ a[1] ^ b[0] ^ b[1];
    *plane = before ^ either;
    either.select(before, first)
}

/// Three instructions, where the compiler finds six: the carry follows from the plane's three states.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx512f")]
fn add_two_avx512<const INVERT: bool>(plane: &mut Word, a: [Word; 2], b: [Word; 2]) -> Word {
    use std::arch::x86_64::{__m512i, _mm512_ternarylogic_epi32 as ternary};
    use std::mem::transmute;

    // The truth tables of an instruction's three inputs.
    const X: i32 = 0xf0;
    const Y: i32 = 0xcc;
    const Z: i32 = 0xaa;
    // SAFETY: both types are 64 bytes, and any bits are valid in them.
    let [before, a0, a1, b0, b1] =
        unsafe { transmute::<[Word; 5], [__m512i; 5]>([*plane, a[0], a[1], b[0], b[1]]) };
    let add = |sum, left, right| match INVERT {
        false => ternary::<{ X ^ Y ^ Z }>(left, sum, right),
        true => ternary::<{ X ^ Y ^ Z ^ 0xff }>(left, sum, right),
    };
    let between = add(before, a0, a1);
    let after = add(between, b0, b1);
    // A carry leaves whenever the plane falls from 1 to 0.
    let carry = ternary::<{ (X & !Y) | (Y & !Z) }>(before, between, after);
    // SAFETY: as above.
    let [after, carry] = unsafe { transmute::<[__m512i; 2], [Word; 2]>([after, carry]) };
    *plane = after;
    carry
}
