//! Places in the player's memory.

use crate::word::Word;

/// Slots 0 and 1 hold the constants.
pub type Slot = u16;

/// Four slots that are read at once, since each small load takes the turn of a word's.
#[derive(Clone, Copy, Debug)]
pub struct Slots(u64);

impl Slots {
    pub fn new(slots: [Slot; 4]) -> Self {
        Self(
            slots
                .iter()
                .rev()
                .fold(0, |all, &slot| all << Slot::BITS | u64::from(slot)),
        )
    }

    /// The read is volatile, or the compiler loads each slot by itself or shifts them all in a vector.
    #[inline(always)]
    pub fn read(&self) -> Self {
        // SAFETY: a reference is valid to read.
        unsafe { std::ptr::read_volatile(self) }
    }

    /// The place of one of them, in bytes.
    #[inline(always)]
    pub fn offset(self, index: usize) -> usize {
        usize::from((self.0 >> (index as u32 * Slot::BITS)) as Slot) * size_of::<Word>()
    }
}
