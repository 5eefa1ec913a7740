//! Every loop over lanes, compiled from one source for each CPU path and chosen at run time.
//! Only counting bits has a second version.

#[cfg(target_arch = "x86_64")]
mod avx2;
pub mod noise;
mod operations;
mod rows;

pub use operations::Op;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuPath {
    Avx512,
    Avx2,
    Portable,
}

impl CpuPath {
    /// The paths that this machine can run, fastest first.
    pub fn available() -> Vec<Self> {
        let mut paths = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("popcnt") {
                if has!("avx512f")
                    && has!("avx512bw")
                    && has!("avx512vl")
                    && has!("avx512vpopcntdq")
                {
                    paths.push(Self::Avx512);
                }
                paths.push(Self::Avx2);
            }
        }
        paths.push(Self::Portable);
        paths
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Portable => "portable",
        }
    }
}

/// Proof that this machine can run a path.
#[derive(Clone, Copy, Debug)]
pub struct Kernels(CpuPath);

impl Kernels {
    /// Takes the named path, or else the fastest.
    pub fn new(name: Option<&str>) -> Result<Self, Error> {
        let paths = CpuPath::available();
        let chosen = paths
            .iter()
            .find(|path| name.is_none_or(|name| name == path.name()));
        chosen.copied().map(Self).ok_or_else(|| {
            let names: Vec<_> = paths.iter().map(|path| path.name()).collect();
            let (name, names) = (name.unwrap_or_default(), names.join(", "));
            Error::Invalid(format!(
                "this machine has no CPU path '{name}'; choose from {names}"
            ))
        })
    }
}

#[cfg(target_arch = "x86_64")]
macro_rules! first {
    ($first:path $(, $other:path)?) => {
        $first
    };
}

macro_rules! kernels {
    ($($module:ident::$name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $(, on AVX2 $tuned:path)?;)+) => {
        impl Kernels {$(
            #[inline(always)]
            pub fn $name(self, $($argument: $type),*) $(-> $result)? {
                #[cfg(target_arch = "x86_64")]
                #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vpopcntdq,popcnt")]
                fn avx512($($argument: $type),*) $(-> $result)? {
                    $module::$name($($argument),*)
                }
                #[cfg(target_arch = "x86_64")]
                #[target_feature(enable = "avx2,popcnt")]
                fn avx2($($argument: $type),*) $(-> $result)? {
                    first!($($tuned,)? $module::$name)($($argument),*)
                }
                #[inline(never)]
                fn portable($($argument: $type),*) $(-> $result)? {
                    $module::$name($($argument),*)
                }
                match self.0 {
                    // SAFETY: `new` found the features on this machine.
                    #[cfg(target_arch = "x86_64")]
                    CpuPath::Avx512 => unsafe { avx512($($argument),*) },
                    // SAFETY: likewise.
                    #[cfg(target_arch = "x86_64")]
                    CpuPath::Avx2 => unsafe { avx2($($argument),*) },
                    _ => portable($($argument),*),
                }
            }
        )+}
    };
}

kernels! {
    operations::compute(op: Op, to: &mut [u32], a: &[u32], b: &[u32], c: &[u32]);
    operations::compute_constant(op: Op, to: &mut [u32], a: &[u32], b: u32, c: &[u32]);
    rows::span(row: &[u32]) -> (u32, u32);
    rows::varying_bits(row: &[u32]) -> u32;
    rows::gather(to: &mut [u32], table: &[u32], addresses: &[u32], start: u32);
    rows::add_distance(signal: &mut [u32], old: &mut [u32], new: &[u32], weight: u32), on AVX2 avx2::add_distance;
    rows::add_weight(signal: &mut [u32], row: &[u32], weight: u32), on AVX2 avx2::add_weight;
    noise::draw(a: &mut [u32], b: &mut [u32], c: &mut [u32], counter: u32, first: &mut [u32], second: &mut [u32]);
    noise::make_normal(first: &mut [u32], second: &mut [u32], deviation: f32);
    noise::quantise(to: &mut [i16], signal: &mut [u32], noise: &[u32], gain: f32) -> u32;
}
