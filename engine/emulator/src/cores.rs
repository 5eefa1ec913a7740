//! The processors, and the timing rules that do not belong to a single instruction.

use crate::Error;
use crate::micro::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    CortexM0,
    CortexM3,
    CortexM4,
    CortexA9,
    Neorv32,
}

impl Core {
    pub const ALL: [Self; 5] = [
        Self::CortexM0,
        Self::CortexM3,
        Self::CortexM4,
        Self::CortexA9,
        Self::Neorv32,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::CortexM0 => "cortex-m0",
            Self::CortexM3 => "cortex-m3",
            Self::CortexM4 => "cortex-m4",
            Self::CortexA9 => "cortex-a9",
            Self::Neorv32 => "neorv32",
        }
    }

    pub fn named(name: &str) -> Result<Self, Error> {
        Self::ALL
            .into_iter()
            .find(|core| core.name() == name)
            .ok_or_else(|| {
                let known = Self::ALL.map(Self::name).join(", ");
                Error::Invalid(format!(
                    "the emulator has no core '{name}'; choose from {known}"
                ))
            })
    }

    /// How many register numbers a caller can set and read back.
    pub fn register_count(self) -> usize {
        match self {
            Self::CortexM0 | Self::CortexM3 => 17,
            Self::CortexM4 => 64,
            Self::CortexA9 => 96,
            Self::Neorv32 => 32,
        }
    }

    pub(crate) fn is_arm(self) -> bool {
        self != Self::Neorv32
    }

    pub(crate) fn is_cortex_m(self) -> bool {
        matches!(self, Self::CortexM0 | Self::CortexM3 | Self::CortexM4)
    }

    pub(crate) fn has_dsp(self) -> bool {
        matches!(self, Self::CortexM4 | Self::CortexA9)
    }

    /// Whether neighbouring accesses overlap, fresh addresses stall and IT folds, as on the M3 and M4.
    pub(crate) fn overlaps_instructions(self) -> bool {
        matches!(self, Self::CortexM3 | Self::CortexM4)
    }

    pub(crate) fn allows_unaligned(self) -> bool {
        !matches!(self, Self::CortexM0 | Self::Neorv32)
    }

    pub(crate) fn stack_pointer(self) -> Slot {
        if self.is_arm() { 13 } else { 2 }
    }

    pub(crate) fn link_register(self) -> Slot {
        if self.is_arm() { 14 } else { 1 }
    }

    pub(crate) fn argument_registers(self) -> std::ops::Range<Slot> {
        if self.is_arm() { 0..4 } else { 10..18 }
    }

    pub(crate) fn stack_alignment(self) -> u32 {
        if self.is_arm() { 8 } else { 16 }
    }
}
