//! Why a run can fail.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller's arguments make no sense.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// Returns `Error::Invalid` with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Something the firmware did that stops the processor.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{} fault at pc {pc:#010x}, address {address:#010x}, lr {lr:#010x}", kind.name())]
pub struct Fault {
    pub kind: FaultKind,
    pub pc: u32,
    pub lr: u32,
    pub address: u32,
    pub access: Option<Access>,
    pub lane: usize,
    pub call: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Unmapped,
    ReadOnly,
    Unaligned,
    StackOverflow,
    Guard,
    Unsupported,
    InstructionLimit,
}

impl FaultKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unmapped => "unmapped",
            Self::ReadOnly => "read-only",
            Self::Unaligned => "unaligned",
            Self::StackOverflow => "stack-overflow",
            Self::Guard => "guard",
            Self::Unsupported => "unsupported",
            Self::InstructionLimit => "instruction-limit",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Fetch,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Fetch => "fetch",
        }
    }
}
