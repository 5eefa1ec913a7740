//! Sixteen floats that the compiler keeps in vector registers.

use std::ops::{Add, Mul, Sub};
use std::sync::atomic::{Ordering, compiler_fence};

pub const LANES: usize = 16;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, join: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = join(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn map(self, change: impl Fn(f32) -> f32) -> Self {
        self.zip(self, |value, _| change(value))
    }

    /// One instruction, unlike `f32::max`, which must care for NaN.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    pub fn any_above(self, limit: f32) -> bool {
        self.0.iter().fold(false, |any, &lane| any | (lane > limit))
    }

    /// The first, if several are equal. At least one lane is above 0.
    #[inline(always)]
    pub fn place_of_largest(self) -> usize {
        // Positive floats sort like their bits, and integers vectorise where floats would not.
        let bits = std::hint::black_box(self)
            .0
            .map(|lane| lane.to_bits() as i32);
        let largest = bits.into_iter().fold(0, i32::max);
        let place = |lane: usize| if bits[lane] == largest { lane } else { LANES } as u32;
        (0..LANES).map(place).fold(u32::MAX, u32::min) as usize
    }

    /// Adds by halves, in an order that is the same on every CPU path.
    #[inline(always)]
    pub fn sum(mut self) -> f32 {
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                self.0[lane] += self.0[lane + half];
            }
        }
        self.0[0]
    }
}

/// Ends a turn of a loop over `Lanes`. Without it the compiler vectorises across turns, with slow gathers.
#[inline(always)]
pub(crate) fn end_turn() {
    compiler_fence(Ordering::SeqCst);
}

macro_rules! operators {
    ($($trait:ident $method:ident),+) => {$(
        impl $trait for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, $trait::$method)
            }
        }

        impl $trait<f32> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.zip(Self::splat(other), $trait::$method)
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul);
