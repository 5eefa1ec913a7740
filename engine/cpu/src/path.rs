//! The choice of instruction set, made at run time.

#[derive(Debug, thiserror::Error)]
#[error("this machine has no CPU path '{name}'; choose from {available}")]
pub struct UnknownPath {
    name: String,
    available: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuPath(Isa);

impl CpuPath {
    /// The paths that run here, fastest first.
    #[must_use]
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let vectors = {
            use std::arch::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("popcnt");
            let avx512 = avx2 && has!("avx512f") && has!("avx512bw") && has!("avx512vl");
            [avx512.then_some(Isa::Avx512), avx2.then_some(Isa::Avx2)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let vectors = [None];
        vectors
            .into_iter()
            .flatten()
            .chain([Isa::Portable])
            .map(Self)
            .collect()
    }

    /// The path of that name, or the fastest.
    pub fn choose(name: Option<&str>) -> Result<Self, UnknownPath> {
        Self::available()
            .into_iter()
            .find(|path| name.is_none_or(|name| name == path.name()))
            .ok_or_else(|| UnknownPath {
                name: name.unwrap_or_default().into(),
                available: Self::names().join(", "),
            })
    }

    #[must_use]
    pub fn names() -> Vec<&'static str> {
        Self::available().into_iter().map(Self::name).collect()
    }

    #[must_use]
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => "avx2",
            Isa::Portable => "portable",
        }
    }

    #[must_use]
    pub fn isa(self) -> Isa {
        self.0
    }

    /// Runs `kernel` compiled for this path. Mark it `#[inline(always)]`, or it stays portable.
    #[inline(always)]
    pub fn run<T>(self, kernel: impl FnOnce(Arithmetic) -> T) -> T {
        match self.0 {
            // SAFETY: `available` is the only constructor, and it has detected these features.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => unsafe { with_avx512(kernel) },
            // SAFETY: likewise.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => unsafe { with_avx2(kernel) },
            Isa::Portable => kernel(Arithmetic(Isa::Portable)),
        }
    }
}

/// Operations whose best form depends on the path, which the compiler knows here.
#[derive(Clone, Copy)]
pub struct Arithmetic(Isa);

impl Arithmetic {
    #[inline(always)]
    pub fn isa(self) -> Isa {
        self.0
    }

    /// `a * b + c`. Without the instruction, `mul_add` would be a slow library call.
    #[inline(always)]
    pub fn multiply_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.0 != Isa::Portable || cfg!(target_arch = "aarch64") {
            a.mul_add(b, c)
        } else {
            a * b + c
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512vl,popcnt")]
fn with_avx512<T>(kernel: impl FnOnce(Arithmetic) -> T) -> T {
    kernel(Arithmetic(Isa::Avx512))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,popcnt")]
fn with_avx2<T>(kernel: impl FnOnce(Arithmetic) -> T) -> T {
    kernel(Arithmetic(Isa::Avx2))
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
