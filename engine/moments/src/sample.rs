//! The types that traces come in.

/// How a type is loaded into signed 16-bit lanes, if it fits them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Narrow {
    I8,
    U8,
    I16,
    U16,
}

mod sealed {
    pub trait Sealed {}
}

/// A primitive that doubles hold exactly. Sealed, because kernels read it by its bits.
pub trait Sample: sealed::Sealed + Copy + Default + Send + Sync + PartialOrd + Into<f64> {
    #[doc(hidden)]
    const NARROW: Option<Narrow>;
    const LOWEST: Self;
    const HIGHEST: Self;
    /// The bitwise OR of integers. A float stays as it is.
    fn with_bits_of(self, other: Self) -> Self;
}

macro_rules! samples {
    ($or:expr; $($type:ty => $narrow:expr),+) => {$(
        impl sealed::Sealed for $type {}
        impl Sample for $type {
            const NARROW: Option<Narrow> = $narrow;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            #[inline(always)]
            fn with_bits_of(self, other: Self) -> Self {
                $or(self, other)
            }
        }
    )+};
}

samples!(
    |a, b| a | b;
    i8 => Some(Narrow::I8), u8 => Some(Narrow::U8), i16 => Some(Narrow::I16), u16 => Some(Narrow::U16),
    i32 => None
);
samples!(|a, _| a; f32 => None, f64 => None);
