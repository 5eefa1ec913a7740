//! One bit of each of 512 traces. Plain arrays, which the compiler vectorises for each CPU path.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, BitXor, Not};

pub const LANES: usize = 512;
pub const ELEMENTS: usize = LANES / 32;

/// Lane `l` is bit `l / 16` of element `l % 16`, so that [`transpose`] leaves the lanes in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Word(pub [u32; ELEMENTS]);

/// Either a `u32` for each lane in order or, transposed, 32 bit planes with the lowest first.
pub type Block = [Word; 32];

impl Word {
    pub const ZERO: Self = Self([0; ELEMENTS]);
    pub const ONES: Self = Self([u32::MAX; ELEMENTS]);

    #[inline(always)]
    pub fn splat(bit: bool) -> Self {
        if bit { Self::ONES } else { Self::ZERO }
    }

    pub fn of_lanes(lanes: impl IntoIterator<Item = usize>) -> Self {
        let mut word = Self::ZERO;
        for lane in lanes {
            word.0[lane % ELEMENTS] |= 1 << (lane / ELEMENTS);
        }
        word
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> bool {
        self.0[lane % ELEMENTS] >> (lane / ELEMENTS) & 1 == 1
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.iter().fold(0, |seen, element| seen | element) != 0
    }

    #[inline(always)]
    pub fn count(self) -> u64 {
        let pair = |k: usize| u64::from(self.0[2 * k]) | u64::from(self.0[2 * k + 1]) << 32;
        (0..ELEMENTS / 2)
            .map(|k| u64::from(pair(k).count_ones()))
            .sum()
    }

    /// `high` in this word's lanes and `low` in the others.
    #[inline(always)]
    pub fn select(self, high: Self, low: Self) -> Self {
        low ^ (self & (high ^ low))
    }

    #[inline(always)]
    pub fn map(mut self, function: impl Fn(u32) -> u32) -> Self {
        for element in &mut self.0 {
            *element = function(*element);
        }
        self
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, function: impl Fn(u32, u32) -> u32) -> Self {
        for k in 0..ELEMENTS {
            self.0[k] = function(self.0[k], other.0[k]);
        }
        self
    }
}

macro_rules! bitwise {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Word {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, u32::$method)
            }
        }
    )*};
}
bitwise!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for Word {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ONES
    }
}

#[inline(always)]
pub fn block_of(value: impl Fn(usize) -> u32) -> Block {
    from_fn(|row| Word(from_fn(|k| value(row * ELEMENTS + k))))
}

#[inline(always)]
pub fn value_in(block: &Block, lane: usize) -> u32 {
    block[lane / ELEMENTS].0[lane % ELEMENTS]
}

/// Turns lane values into bit planes, and back.
#[inline(always)]
pub fn transpose(block: &mut Block) {
    swap_bits::<16>(block, 0x0000_ffff);
    swap_bits::<8>(block, 0x00ff_00ff);
    swap_bits::<4>(block, 0x0f0f_0f0f);
    swap_bits::<2>(block, 0x3333_3333);
    swap_bits::<1>(block, 0x5555_5555);
}

#[inline(always)]
fn swap_bits<const DISTANCE: usize>(block: &mut Block, mask: u32) {
    for pair in 0..16 {
        let row = pair / DISTANCE * 2 * DISTANCE + pair % DISTANCE;
        let (low, high) = (block[row], block[row + DISTANCE]);
        let moved = low.zip(high, |low, high| ((low >> DISTANCE) ^ high) & mask);
        block[row] = low ^ moved.map(|bits| bits << DISTANCE);
        block[row + DISTANCE] = high ^ moved;
        keep_loop_scalar();
    }
}

/// Ends the body of a loop over words. Each word already fills the vector registers; without this the
/// compiler may vectorise across iterations instead, with gathers, which is several times slower.
#[inline(always)]
pub fn keep_loop_scalar() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: it is no instruction at all.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_gives_each_lane_its_bits() {
        let value = |lane: usize| (lane as u32 + 1).wrapping_mul(0x9e37_79b9);
        let mut block = block_of(value);
        transpose(&mut block);
        for lane in 0..LANES {
            let bits = (0..32).map(|bit| u32::from(block[bit].lane(lane)) << bit);
            assert_eq!(bits.sum::<u32>(), value(lane));
        }
    }
}
