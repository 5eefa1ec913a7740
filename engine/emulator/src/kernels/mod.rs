//! Every loop over lanes, compiled from one source for each CPU path and chosen at run time.
//! Only those that count bits name their vectors.

mod bits;
pub mod noise;
mod operations;
mod rows;
mod sample;
mod source;
mod vector;

pub use bits::{BitCounts, MOST_COUNTED_LANES, place_of_bit};
pub use operations::Op;
pub use rows::status_word;
pub use sample::{Signal, can_stream, finish_streaming};

use leakbench_cpu::{CpuPath, Isa};

use crate::pool::{Lanes, Pool};

/// Proof that this machine can run a path.
#[derive(Clone, Copy, Debug)]
pub struct Kernels(Isa);

impl Kernels {
    pub fn new(path: CpuPath) -> Self {
        match path.isa() {
            // The first processors with AVX-512 cannot count bits in it.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 if !is_x86_feature_detected!("avx512vpopcntdq") => Self(Isa::Avx2),
            isa => Self(isa),
        }
    }
}

macro_rules! kernels {
    ($($module:ident::$name:ident $(<$vector:ident>)? ($($argument:ident: $type:ty),*) $(-> $result:ty)? ;)+) => {
        impl Kernels {$(
            #[inline(always)]
            pub fn $name(self, $($argument: $type),*) $(-> $result)? {
                #[cfg(target_arch = "x86_64")]
                #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vpopcntdq,popcnt")]
                fn avx512($($argument: $type),*) $(-> $result)? {
                    $(type $vector = vector::Avx512;)?
                    $module::$name$(::<$vector>)?($($argument),*)
                }
                #[cfg(target_arch = "x86_64")]
                #[target_feature(enable = "avx2,popcnt")]
                fn avx2($($argument: $type),*) $(-> $result)? {
                    $(type $vector = vector::Avx2;)?
                    $module::$name$(::<$vector>)?($($argument),*)
                }
                #[inline(never)]
                fn portable($($argument: $type),*) $(-> $result)? {
                    $(type $vector = vector::Portable;)?
                    $module::$name$(::<$vector>)?($($argument),*)
                }
                match self.0 {
                    // SAFETY: `new` found the features on this machine.
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512 => unsafe { avx512($($argument),*) },
                    // SAFETY: likewise.
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2 => unsafe { avx2($($argument),*) },
                    _ => portable($($argument),*),
                }
            }
        )+}
    };
}

kernels! {
    operations::compute(op: Op, to: &mut [u32], inputs: [Lanes; 3]);
    rows::span(row: &[u32]) -> (u32, u32);
    rows::varying_bits(row: &[u32]) -> u32;
    rows::gather(to: &mut [u32], table: &[u32], addresses: &[u32], start: u32);
    rows::pack_flags(to: &mut [u32], flags: [Lanes; 6]);
    bits::count_flips<V>(row: &[u32], other: Lanes) -> BitCounts;
    bits::weight_powers<V>(row: &[u32]) -> [u32; 4];
    noise::draw_normals(stream: [&mut [u32]; 3], counter: u32, first: &mut [u32], second: &mut [u32], deviation: f32);
    sample::sample<V>(to: &mut [i16], streamed: bool, signal: &Signal, pool: &Pool, noise: &[u32], gain: f32);
}
