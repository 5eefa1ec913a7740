//! Puts values on ports, buses and registers, and shows each change to the probe.

use super::{Enabled, Group};
use crate::Component;
use crate::kernels::{Op, status_word};
use crate::micro::{Slot, latch, slot};
use crate::pool::Word;
use crate::probes::{Change, Probe};

const RESULT_BUS: Slot = latch(Component::ResultBus);
const COMPARED: Slot = latch(Component::Compare);
const STATUS: Slot = latch(Component::Flags);

impl<P: Probe> Group<P> {
    #[inline(always)]
    pub(super) fn drive(&mut self, component: Component, latch: Slot, mut new: Word) {
        if !(self.control.watching && self.probe.wants(component)) {
            return;
        }
        // Operands are read whatever the condition, but a failed instruction has no result.
        if component == Component::ResultBus {
            let Some(enabled) = self.enabled_part(latch, new) else {
                return;
            };
            new = enabled;
        }
        if self.control.compared && latch == RESULT_BUS {
            self.control.compared = false;
            self.replace(Component::Compare, COMPARED, new);
        }
        self.replace(component, latch, new);
    }

    #[inline(always)]
    pub(super) fn write(&mut self, register: Slot, new: Word) {
        if let Some(new) = self.enabled_part(register, new) {
            self.replace(Component::RegisterOverwrite, register, new);
            self.weigh(Component::Value, new);
        }
    }

    /// A compare computes its result like any operation. It is kept off the result bus, so that this
    /// component holds all that it adds: its value, and its distance from the results on either side.
    pub(super) fn compare(&mut self, new: Word) {
        if !self.probe.wants(Component::Compare) {
            return;
        }
        if !std::mem::replace(&mut self.control.compared, true) {
            self.slots.set(COMPARED, self.slots.get(RESULT_BUS));
            self.probe.inherit(
                change(Component::Compare, COMPARED),
                change(Component::ResultBus, RESULT_BUS),
            );
        }
        if let Some(new) = self.enabled_part(COMPARED, new) {
            self.replace(Component::Compare, COMPARED, new);
            self.weigh(Component::Compare, new);
        }
    }

    /// One change shows both the flips, in the high half, and the values, in the low half.
    pub(super) fn flags(&mut self) {
        if !self.probe.wants(Component::Flags) {
            return;
        }
        let flags: [Word; 6] = std::array::from_fn(|flag| self.slots.get(slot::N + flag as Slot));
        let (kernels, numbers) = (self.kernels, flags.map(Word::number));
        let new = if numbers.iter().all(Option::is_some) {
            Word::same(status_word(numbers.map(Option::unwrap_or_default)))
        } else {
            (self.slots.pool)
                .make(|to, pool| kernels.pack_flags(to, flags.map(|flag| pool.lanes(flag))))
        };
        let high_half = Word::same(0xffff_0000);
        let old = self.computed(Op::And, self.slots.get(STATUS), high_half, Word::same(0));
        self.slots.set(STATUS, old);
        self.replace(Component::Flags, STATUS, new);
    }

    #[inline(always)]
    fn weigh(&mut self, component: Component, mut word: Word) {
        if self.control.sampling && self.probe.wants(component) {
            if self.control.enabled == Enabled::Some {
                let condition = self.slots.get(slot::CONDITION);
                word = self.blend(word, condition, Word::same(0));
            }
            self.probe.weigh(component, word, &self.slots.pool);
        }
    }

    /// The word that is `new` in the enabled lanes and `old` in the others, unless none is enabled.
    #[inline(always)]
    pub(super) fn enabled_part(&mut self, old: Slot, new: Word) -> Option<Word> {
        match self.control.enabled {
            Enabled::All => Some(new),
            Enabled::None => None,
            Enabled::Some => {
                Some(self.blend(new, self.slots.get(slot::CONDITION), self.slots.get(old)))
            }
        }
    }

    #[cold]
    fn blend(&mut self, new: Word, condition: Word, old: Word) -> Word {
        self.computed(Op::Select, new, condition, old)
    }

    #[inline(always)]
    fn replace(&mut self, component: Component, to: Slot, new: Word) {
        let old = self.slots.get(to);
        self.probe
            .replace(change(component, to), old, new, &self.slots.pool);
        self.slots.set(to, new);
    }
}

#[inline(always)]
fn change(component: Component, slot: Slot) -> Change {
    Change {
        component,
        place: slot.into(),
    }
}
