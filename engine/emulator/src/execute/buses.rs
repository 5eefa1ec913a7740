//! Puts values on ports, buses and registers, and shows each change to the probe.

use super::{Enabled, Group};
use crate::Component;
use crate::kernels::Op;
use crate::micro::{Slot, Value, latch, slot};
use crate::probes::{Change, Probe};

impl<P: Probe> Group<P> {
    #[inline(always)]
    pub(super) fn operands(&mut self, [a, b]: [Slot; 2]) {
        let [port_a, port_b] = [Component::PortA, Component::PortB].map(latch);
        if self.probe.takes_fused()
            && let Ok([port_a, port_b, a, b]) = self
                .rows
                .get_disjoint_mut([port_a, port_b, a, b].map(usize::from))
        {
            return self.probe.operands([port_a, port_b], [a, b]);
        }
        self.drive(Component::PortA, port_a, a);
        self.drive(Component::PortB, port_b, b);
    }

    #[inline(always)]
    pub(super) fn result(&mut self, register: Slot, from: Slot) {
        let bus = latch(Component::ResultBus);
        if self.probe.takes_fused()
            && self.control.enabled == Enabled::All
            && let Ok([bus, register, from]) = self
                .rows
                .get_disjoint_mut([bus, register, from].map(usize::from))
        {
            return self.probe.result(bus, register, from);
        }
        self.drive(Component::ResultBus, bus, from);
        self.write(register, from);
    }

    #[inline(always)]
    pub(super) fn drive(&mut self, component: Component, latch: Slot, from: Slot) {
        if self.control.watching && self.probe.wants(component) {
            // Operands are read whatever the condition, but a failed instruction has no result.
            let from = if component == Component::ResultBus {
                self.enabled_part(latch, from)
            } else {
                Some(from)
            };
            if let Some(from) = from {
                self.replace(component, latch, from);
            }
        }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, register: Slot, from: Slot) {
        let Some(mut from) = self.enabled_part(register, from) else {
            return;
        };
        self.replace(Component::RegisterOverwrite, register, from);
        if self.control.sampling && self.probe.wants(Component::Value) {
            if self.control.enabled == Enabled::Some {
                self.compute(
                    Op::And,
                    slot::BLEND,
                    from,
                    Value::Row(slot::CONDITION),
                    slot::ZERO,
                );
                from = slot::BLEND;
            }
            self.probe.weigh(&self.rows[usize::from(from)]);
        }
    }

    /// The row that holds `new` in the enabled lanes and `old` in the others, unless none is enabled.
    #[inline(always)]
    fn enabled_part(&mut self, old: Slot, new: Slot) -> Option<Slot> {
        match self.control.enabled {
            Enabled::All => Some(new),
            Enabled::None => None,
            Enabled::Some => {
                self.compute(
                    Op::Select,
                    slot::BLEND,
                    new,
                    Value::Row(slot::CONDITION),
                    old,
                );
                Some(slot::BLEND)
            }
        }
    }

    #[inline(always)]
    fn replace(&mut self, component: Component, to: Slot, from: Slot) {
        let [old, new] = self
            .rows
            .get_disjoint_mut([to.into(), usize::from(from)])
            .expect("two different rows");
        self.probe.replace(
            Change {
                component,
                place: to.into(),
            },
            old,
            new,
        );
    }
}
