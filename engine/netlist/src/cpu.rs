//! The instruction sets that the kernels are compiled for, chosen at run time.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Features {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// An instruction set that this processor has. All give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuPath(Features);

/// Work whose `#[inline(always)]` body is compiled once for each path.
pub trait Kernel {
    type Output;
    fn run(self) -> Self::Output;
}

impl CpuPath {
    /// The usable paths, the fastest first.
    pub fn available() -> Vec<Self> {
        let mut paths = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
            if is_x86_feature_detected!("avx512f") {
                paths.push(Self(Features::Avx512));
            }
            paths.push(Self(Features::Avx2));
        }
        paths.push(Self(Features::Portable));
        paths
    }

    pub fn name(self) -> String {
        format!("{:?}", self.0).to_lowercase()
    }

    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Features::Portable => kernel.run(),
            // SAFETY: only `available` makes paths, after it has detected their features.
            #[cfg(target_arch = "x86_64")]
            Features::Avx2 => unsafe { run_avx2(kernel) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Features::Avx512 => unsafe { run_avx512(kernel) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,popcnt")]
fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,popcnt")]
fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run()
}
