//! What each micro-operation does to the shadows of registers, flags and buses.

use super::{Block, Tracker};

use crate::flow::graph::{Source, Term};
use crate::flow::shadow::{Origins, Shadow, Tracked};
use crate::flow::sites::{Comparison, Event, SiteKind};
use crate::flow::{reveal, rules};
use crate::image::RETURN_ADDRESS;
use crate::kernels::Op;
use crate::micro::{Micro, PerLane, Slot, Value, slot};
use crate::pool::Slots;

impl Tracker<'_> {
    #[inline]
    pub(super) fn step(&mut self, micro: &Micro, rows: &Slots) {
        match *micro {
            Micro::Compute { op, to, a, b, c } => self.compute(op, to, (a, b, c), rows),
            Micro::PerLane(ref operation) => self.per_lane(operation, rows),
            Micro::Drive { latch, from, .. } => self.drive(latch, self.origins(from)),

            Micro::Write { register, from } => {
                let word = self.word(from, rows);
                self.note_choice(&word, false);
                self.assign(register, word, rows);
            }

            Micro::Store { from, place } => self.store(from, place, rows),
            Micro::TimingOperand(row) => {
                if self.slots[usize::from(row)].unknown() != 0 {
                    self.reach(SiteKind::VariableTime, self.word(row, rows), None);
                }
            }
            Micro::Jump {
                target: Value::Row(row),
                ..
            } => self.jump(self.word(row, rows), rows),
            Micro::ReadCycles { to, .. } => {
                self.slots[usize::from(to)] = Shadow::new([0; 3], Origins::STATE);
            }
            Micro::IfThen(_) => {
                self.block = Block {
                    address: self.present.address,
                    ..Block::default()
                };
            }
            // Loads and tests have hooks of their own. What decides a delay is named by `TimingOperand`.
            Micro::Load { .. }
            | Micro::ContinueIf { .. }
            | Micro::Delay(_)
            | Micro::Jump { .. }
            | Micro::Tick(_)
            | Micro::AddressPhase { .. }
            | Micro::CheckStack
            | Micro::Unsupported => {}
        }
    }

    #[inline]
    pub(super) fn word(&self, row: Slot, rows: &Slots) -> Tracked {
        Tracked {
            value: rows.first(row),
            shadow: self.slots[usize::from(row)],
        }
    }

    #[inline]
    fn origins(&self, row: Slot) -> Origins {
        self.slots[usize::from(row)].origins
    }

    /// Nothing reads a bus, so only its origins are kept.
    #[inline]
    pub(super) fn drive(&mut self, latch: Slot, origins: Origins) {
        let old = std::mem::replace(&mut self.slots[usize::from(latch)].origins, origins);
        // A failed condition keeps a result off its bus, which then still holds the old one.
        if self.present.condition.is_some() {
            self.slots[usize::from(latch)].origins |= old;
        }
        self.touch(Origins::NONE, old);
    }

    #[inline]
    pub(super) fn apply(&mut self, op: Op, inputs: [Tracked; 3]) -> Tracked {
        let [a, b, c] = &inputs;
        let mut result = Tracked::constant(op.apply(a.value, b.value, c.value));
        if op == Op::Second {
            result.shadow = b.shadow;
        } else if a.shadow.origins | b.shadow.origins | c.shadow.origins != Origins::NONE {
            result.shadow = rules::shadow(op, &inputs);
            let source = || Source::Computed(op, inputs.each_ref().map(Term::from));
            self.graph.note(&mut result, self.moment, source);
        }
        result
    }

    /// Ends a result. `computed` gives the bits that are no mere copies.
    #[inline]
    pub(super) fn publish(&mut self, shadow: &mut Shadow, computed: impl FnOnce() -> u32) {
        while let Some(found) = self.revealed.pop_if(|next| next.moment == self.moment) {
            shadow.reveal(found.bits, found.reason);
        }
        if self.frames.declared && shadow.origins.meets(Origins::SECRET) {
            shadow.reveal(computed(), Origins::DECLARED);
        }
        self.moment = self.moment.wrapping_add(1);
    }

    #[inline]
    fn compute(&mut self, op: Op, to: Slot, (a, b, c): (Slot, Value, Slot), rows: &Slots) {
        let second = match b {
            Value::Row(row) => self.word(row, rows),
            Value::Constant(value) => Tracked::constant(value),
        };
        let inputs = [self.word(a, rows), second, self.word(c, rows)];
        if matches!(
            op,
            Op::Equal | Op::Less | Op::Below | Op::SameSign | Op::Higher | Op::Greater
        ) {
            let difference = if (slot::N..=slot::V).contains(&a) {
                rows.first(slot::Z)
            } else {
                inputs[0].value.wrapping_sub(second.value)
            };
            self.present.comparison = Comparison {
                distance: (difference as i32).unsigned_abs(),
                is_equality: op == Op::Equal,
            };
        }
        self.touch(
            self.origins(a) | second.shadow.origins | self.origins(c),
            Origins::NONE,
        );
        let mut result = if b == Value::Row(a) && matches!(op, Op::Xor | Op::Subtract) {
            Tracked::constant(0)
        } else {
            self.apply(op, inputs)
        };
        self.publish(&mut result.shadow, || {
            let inputs = inputs.map(|input| (input.value, input.shadow.unknown()));
            reveal::copied(op, inputs, u32::MAX).1
        });
        if to < slot::LATCH {
            self.assign(to, result, rows);
        } else {
            self.slots[usize::from(to)] = result.shadow;
        }
    }

    /// Writes a register or a flag, as far as the IT condition allows.
    #[inline]
    fn assign(&mut self, to: Slot, mut new: Tracked, rows: &Slots) {
        self.touch(new.shadow.origins, self.origins(to));
        if let Some((condition, expected)) = self.present.condition {
            let old = self.word(to, rows);
            let (if_set, if_clear) = if expected { (new, old) } else { (old, new) };
            new = if condition.value == 0 {
                if_clear
            } else {
                if_set
            };
            if condition.shadow.origins != Origins::NONE {
                self.block.chosen.push((to, new.shadow));
                new = self.apply(Op::Select, [if_set, condition, if_clear]);
            }
            self.publish(&mut new.shadow, || condition.shadow.unknown());
        }
        // From here on the block tests other flags.
        if (slot::N..=slot::V).contains(&to) {
            self.block.has_branched = false;
            self.block.chosen.clear();
        }
        self.slots[usize::from(to)] = new.shadow;
    }

    fn per_lane(&mut self, operation: &PerLane, rows: &Slots) {
        let inputs = operation.inputs.iter();
        let origins = inputs.fold(Origins::NONE, |all, &input| all | self.origins(input));
        self.touch(origins, Origins::NONE);
        let mut values = 0;
        if origins != Origins::NONE {
            let inputs = operation.inputs.iter();
            let words: Vec<_> = inputs.map(|&input| self.word(input, rows).value).collect();
            values = (operation.function)(&words);
        }
        for output in operation.outputs.clone() {
            let mut result = Tracked {
                value: values as u32,
                shadow: Shadow::mixing(origins, u32::MAX),
            };
            self.graph.note(&mut result, self.moment, || Source::Opaque);
            self.publish(&mut result.shadow, || u32::MAX);
            self.slots[usize::from(output)] = result.shadow;
            values >>= 32;
        }
    }

    fn jump(&mut self, target: Tracked, rows: &Slots) {
        self.add_edge(target.value);
        if target.shadow.origins != Origins::NONE {
            self.reach(SiteKind::Jump, target, Some(target.value & !1));
        }
        if self.recording && target.value & !1 == RETURN_ADDRESS {
            let result = self.word(self.core.argument_registers().start, rows);
            self.result = Some(Event::new(self.moment, &result));
        }
    }
}
