//! Carry-save addition into the planes of a bit-sliced counter.

use leakbench_cpu::Arithmetic;

use crate::word::Word;

pub const ADDENDS: usize = 8;
pub const PLANES_PER_ADDER: usize = 3;

#[derive(Clone, Copy)]
pub enum Addend {
    Word(Word),
    Difference(Word, Word),
}

/// Adds eight words to three planes, and returns the carry out of the third.
///
/// Each plane comes last in its sum, so that an adder need not wait for the one before.
#[inline(always)]
pub fn add_eight(
    arithmetic: Arithmetic,
    [ones, twos, fours]: &mut [Word; PLANES_PER_ADDER],
    addend: impl Fn(usize) -> Addend,
) -> Word {
    let mut sum = match addend(0) {
        Addend::Word(word) => word,
        Addend::Difference(a, b) => a ^ b,
    };
    let first = add_two(arithmetic, &mut sum, addend(1), addend(2));
    let second = add_two(arithmetic, &mut sum, addend(3), addend(4));
    let third = add_two(arithmetic, &mut sum, addend(5), addend(6));
    let fourth = add_two(arithmetic, &mut sum, addend(7), Addend::Word(*ones));
    *ones = sum;
    sum = first;
    let low = carry_save(arithmetic, &mut sum, second, third);
    let high = carry_save(arithmetic, twos, sum, fourth);
    carry_save(arithmetic, fours, low, high)
}

// The truth tables of an instruction's three inputs.
const X: i32 = 0xf0;
const Y: i32 = 0xcc;
const Z: i32 = 0xaa;

/// Adds two words to a plane, and returns the carry.
#[inline(always)]
fn carry_save(arithmetic: Arithmetic, plane: &mut Word, a: Word, b: Word) -> Word {
    let before = *plane;
    *plane = parity(arithmetic, before, Addend::Difference(a, b));
    ternary::<{ (X & Y) | (X & Z) | (Y & Z) }>(
        arithmetic,
        [before, a, b],
        (a ^ b).select(before, a),
    )
}

/// The same for any addends. A carry leaves whenever the plane falls from 1 to 0.
#[inline(always)]
fn add_two(arithmetic: Arithmetic, plane: &mut Word, a: Addend, b: Addend) -> Word {
    let before = *plane;
    let between = parity(arithmetic, before, a);
    *plane = parity(arithmetic, between, b);
    ternary::<{ (X & !Y) | (Y & !Z) }>(
        arithmetic,
        [before, between, *plane],
        (before & !between) | (between & !*plane),
    )
}

#[inline(always)]
fn parity(arithmetic: Arithmetic, sum: Word, addend: Addend) -> Word {
    match addend {
        Addend::Word(word) => sum ^ word,
        Addend::Difference(a, b) => ternary::<{ X ^ Y ^ Z }>(arithmetic, [a, sum, b], a ^ b ^ sum),
    }
}

/// Any function of three words in one instruction, if the path has it. The compiler finds twice as many.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn ternary<const TABLE: i32>(arithmetic: Arithmetic, words: [Word; 3], otherwise: Word) -> Word {
    #[cfg(target_arch = "x86_64")]
    if arithmetic.isa() == leakbench_cpu::Isa::Avx512 {
        use std::arch::x86_64::{__m512i, _mm512_ternarylogic_epi32};
        use std::mem::transmute;
        // SAFETY: only the AVX-512 path has this `Arithmetic`. Both types are any 64 bytes.
        unsafe {
            let [x, y, z] = transmute::<[Word; 3], [__m512i; 3]>(words);
            return transmute::<__m512i, Word>(_mm512_ternarylogic_epi32::<TABLE>(x, y, z));
        }
    }
    otherwise
}
