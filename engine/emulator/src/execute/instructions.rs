//! The executor: fetches instructions and runs their micro-operations on all lanes of a group.

use std::sync::Arc;

use super::{Enabled, Group, Previous, Stop};
use crate::image::{Area, Image, RETURN_ADDRESS};
use crate::kernels::Op;
use crate::micro::{
    Class, Instruction, JumpKind, Micro, PerLane, Slot, Value, condition_test, slot,
};
use crate::pool::{Pool, Word};
use crate::probes::{Observation, Probe, Test};
use crate::{Access, Component, DependenceKind, FaultKind, Pause, RegionKind, decode};

impl<P: Probe> Group<P> {
    pub fn run(&mut self) -> Stop {
        let image = Arc::clone(&self.image);
        let mut afresh = Instruction::default();
        loop {
            let instruction = match self.fetch(&image) {
                Some(instruction) => instruction,
                None => match self.fetch_slowly(&image, &mut afresh) {
                    Ok(instruction) => instruction,
                    Err(stop) => return stop,
                },
            };
            if let Err(stop) = self.step(instruction) {
                return stop;
            }
        }
    }

    pub fn set_sampling(&mut self, sampling: bool) {
        self.control.sampling = sampling;
        self.probe.set_sampling(sampling);
    }

    #[inline(always)]
    fn step(&mut self, instruction: &Instruction) -> Result<(), Stop> {
        let first = match self.control.resume.take() {
            Some(index) => index,
            None => self.begin(instruction)?,
        };
        let mut jumped = false;
        let mut last_cycles = 1;
        let mut it_state = advance_it_state(self.control.it_state);
        let micros = if !(P::WATCHES && self.control.watching) {
            &instruction.unwatched
        } else if self.control.detailed {
            &instruction.detailed
        } else {
            &instruction.micros
        };
        for (micro, index) in micros
            .get(first..)
            .unwrap_or_default()
            .iter()
            .zip(first..micros.len())
        {
            if P::FOLLOWS {
                self.show(micro);
            }
            let outcome = match *micro {
                Micro::ContinueIf { test, expected } => match self.decide(test) {
                    Ok(holds) if holds != expected => break,
                    outcome => outcome.map(drop),
                },
                Micro::Jump {
                    target,
                    kind,
                    refill,
                    interworking,
                } => {
                    jumped = true;
                    self.jump(target, kind, interworking)
                        .map(|waits| last_cycles += u32::from(refill) + waits)
                }
                Micro::IfThen(state) => {
                    it_state = state;
                    last_cycles = u32::from(
                        !(self.core.overlaps_instructions() && self.control.previous.narrow),
                    );
                    Ok(())
                }
                _ => self.execute(micro, instruction),
            };
            if let Err(stop) = outcome {
                // A device write is reported once it is done; everything else is tried again.
                self.control.resume =
                    Some(index + usize::from(matches!(stop, Stop::Pause(Pause::Write { .. }))));
                return Err(stop);
            }
        }
        self.tick(last_cycles);
        let skipped = first == usize::MAX;
        self.control.previous = Previous {
            class: if skipped {
                Class::Other
            } else {
                instruction.class
            },
            results: instruction.results,
            narrow: instruction.size == 2 && !jumped,
            jumped,
        };
        self.control.it_state = it_state;
        self.control.activity.multiplies += u64::from(instruction.multiplies && !skipped);
        self.control.activity.jumps += u64::from(jumped);
        self.control.instructions += 1;
        self.control.pc = self.control.next_pc;
        Ok(())
    }

    /// The next instruction, if it is part of the image and in the same area as the last.
    #[inline(always)]
    fn fetch<'a>(&self, image: &'a Image) -> Option<&'a Instruction> {
        let area = image
            .areas
            .get(self.control.code_area)
            .filter(|area| area.contains(self.control.pc))?;
        if area.kind != RegionKind::Flash && !self.code_is_unchanged(area) {
            return None;
        }
        area.instruction(self.core, self.control.pc, self.control.it_state != 0)
    }

    #[cold]
    fn fetch_slowly<'a>(
        &mut self,
        image: &'a Image,
        afresh: &'a mut Instruction,
    ) -> Result<&'a Instruction, Stop> {
        let pc = self.control.pc;
        self.control.code_area = match image.find(pc) {
            Some(index) => index,
            None if pc == RETURN_ADDRESS => return Err(Stop::Returned),
            None => return Err(self.fault(FaultKind::Unmapped, Some(Access::Fetch), pc, 0)),
        };
        if let Some(instruction) = self.fetch(image) {
            return Ok(instruction);
        }
        *afresh = self.decode_afresh(
            &image.areas[self.control.code_area],
            self.control.it_state != 0,
        )?;
        Ok(afresh)
    }

    fn code_is_unchanged(&self, area: &Area) -> bool {
        let (pages, first) = (
            &self.memory[self.control.code_area],
            area.word_index(self.control.pc),
        );
        (first..first + 2).all(|index| {
            let original = area.first_word(index);
            self.span(pages.word(area, index)) == (original, original)
        })
    }

    /// Decodes code that was written at run time. Lanes that hold different code part ways.
    #[cold]
    fn decode_afresh(&mut self, area: &Area, in_it_block: bool) -> Result<Instruction, Stop> {
        let pc = self.control.pc;
        let (pages, index) = (&self.memory[self.control.code_area], area.word_index(pc));
        let cells = [index, index + 1].map(|index| pages.word(area, index));
        let words = |lane, pool: &Pool| cells.map(|cell| pool.lane(cell, lane));
        let first = words(0, &self.slots.pool);
        let instruction = decode::instruction(self.core, pc, first, in_it_block, |_| None);
        let used = u32::MAX >> (32 - 8 * u32::from(instruction.size));
        let code = (self.slots.pool).collect(|lane, pool| decode::encoding(pc, words(lane, pool)));
        self.agreed(code, used)?;
        Ok(instruction)
    }

    /// Starts an instruction. Returns its first micro-operation, or `usize::MAX` if it is skipped.
    #[inline(always)]
    fn begin(&mut self, instruction: &Instruction) -> Result<usize, Stop> {
        let pc = self.control.pc;
        if self.control.instructions >= self.limits.instructions {
            return Err(self.out_of_instructions());
        }
        if self
            .control
            .pause_at
            .is_some_and(|cycle| self.control.cycles >= cycle)
        {
            return Err(Stop::Pause(Pause::Limit));
        }
        if Some(pc) == self.control.start_at {
            self.set_sampling(true);
        } else if Some(pc) == self.control.stop_at {
            self.set_sampling(false);
        }
        if P::CAPTURES && self.probe.captures_at(pc) {
            self.capture_argument()?;
        }
        if P::SURVEYS {
            self.probe.survey(pc, &self.slots, &|address| {
                let index = self.image.find(address)?;
                let area = &self.image.areas[index];
                Some(self.memory[index].word(area, area.word_index(address)))
            });
        }
        self.probe.begin_instruction(pc);
        self.control.enabled = Enabled::All;
        let runs = self.control.it_state == 0 || self.apply_condition(instruction.class)?;
        self.control.next_pc = pc.wrapping_add(instruction.size.into());
        // The refill after a jump needs a second fetch for an instruction that straddles two words.
        if self.control.previous.jumped
            && instruction.size == 4
            && pc % 4 == 2
            && self.core.overlaps_instructions()
        {
            self.tick(1);
        }
        Ok(if runs { 0 } else { usize::MAX })
    }

    /// Names the device that the program is waiting for, if it read one just now.
    #[cold]
    fn out_of_instructions(&self) -> Stop {
        const RECENT: u64 = 1000;
        let (access, address) = match self.control.polled {
            Some((address, when)) if self.control.instructions - when < RECENT => {
                (Some(Access::Read), address)
            }
            _ => (None, self.control.pc),
        };
        self.fault(FaultKind::InstructionLimit, access, address, 0)
    }

    /// Tests the IT condition. A simple instruction always runs; any other is as good as a branch.
    fn apply_condition(&mut self, class: Class) -> Result<bool, Stop> {
        let (op, [a, b, c], expected) = condition_test(u32::from(self.control.it_state >> 4));
        let (to, b) = (slot::CONDITION, Value::Row(b));
        if P::FOLLOWS {
            self.show(&Micro::Compute { op, to, a, b, c });
        }
        self.compute(op, to, a, b, c);
        if P::FOLLOWS {
            self.offer(Test {
                row: to,
                expected,
                branches: class != Class::Simple,
                guards: true,
            });
        }
        if class != Class::Simple {
            return Ok(self.decide(slot::CONDITION)? == expected);
        }
        if !expected {
            self.compute(Op::Xor, to, to, u32::MAX.into(), slot::ZERO);
        }
        self.control.enabled = match self.span(self.slots.get(to)) {
            // What a detailed probe is shown of a lane must not depend on the lane's company.
            (_, 0) if !self.control.detailed => Enabled::None,
            (0, _) => Enabled::Some,
            _ => Enabled::All,
        };
        Ok(true)
    }

    fn show(&mut self, micro: &Micro) {
        self.probe.before(micro, &self.slots);
        if let Micro::ContinueIf { test, expected } = *micro {
            self.offer(Test {
                row: test,
                expected,
                branches: true,
                guards: false,
            });
        }
    }

    fn offer(&mut self, test: Test) {
        if self.probe.overrules(test, &self.slots) {
            self.slots
                .set(test.row, Word::same(!self.slots.first(test.row)));
        }
    }

    fn decide(&mut self, test: Slot) -> Result<bool, Stop> {
        let outcome = self.agreed(self.slots.get(test), 1)?;
        self.observe(DependenceKind::Branch, (outcome, outcome));
        Ok(outcome != 0)
    }

    /// Returns the wait states of the fetch at the target.
    fn jump(&mut self, target: Value, kind: JumpKind, interworking: bool) -> Result<u32, Stop> {
        let address = match target {
            Value::Constant(address) => address,
            Value::Row(row) => {
                let address = self.agreed(self.slots.get(row), u32::MAX)?;
                self.observe(DependenceKind::Branch, (address, address));
                address
            }
        };
        let to = address & !1;
        let area = self.image.find(to);
        if area.is_none() && to != RETURN_ADDRESS {
            return Err(self.fault(FaultKind::Unmapped, Some(Access::Fetch), to, 0));
        }
        if interworking && address & 1 == 0 {
            return Err(self.fault(FaultKind::Unsupported, Some(Access::Fetch), to, 0));
        }
        match kind {
            JumpKind::Call => self.probe.called(self.control.next_pc),
            JumpKind::Plain if matches!(target, Value::Row(_)) => self.probe.jumped(to),
            JumpKind::Plain => {}
        }
        self.control.next_pc = to;
        let in_flash =
            self.image.areas[area.unwrap_or(self.control.code_area)].kind == RegionKind::Flash;
        Ok(if in_flash {
            self.control.wait_states
        } else {
            0
        })
    }

    #[inline(always)]
    fn compute(&mut self, op: Op, to: Slot, a: Slot, b: Value, c: Slot) {
        let word = self.computed(op, self.slots.get(a), self.word(b), self.slots.get(c));
        self.slots.set(to, word);
    }

    #[cold]
    fn compute_if_enabled(&mut self, op: Op, to: Slot, a: Slot, b: Value, c: Slot) {
        let word = self.computed(op, self.slots.get(a), self.word(b), self.slots.get(c));
        if let Some(word) = self.enabled_part(to, word) {
            self.slots.set(to, word);
        }
    }

    #[inline(always)]
    fn execute(&mut self, micro: &Micro, instruction: &Instruction) -> Result<(), Stop> {
        match *micro {
            Micro::Compute { op, to, a, b, c }
                if self.control.enabled == Enabled::All || to >= slot::LATCH =>
            {
                self.compute(op, to, a, b, c);
            }
            Micro::Compute { op, to, a, b, c } => self.compute_if_enabled(op, to, a, b, c),
            Micro::PerLane(ref operation) => self.per_lane(operation),
            Micro::Drive {
                component: Component::Compare,
                from,
                ..
            } => self.compare(self.slots.get(from)),
            Micro::Drive {
                component: Component::Flags,
                ..
            } => self.flags(),
            Micro::Drive {
                component,
                latch,
                from,
            } => self.drive(component, latch, self.slots.get(from)),
            Micro::Write { register, from } => self.write(register, self.slots.get(from)),
            Micro::Load { to, place, signed } => {
                self.load(to, place, signed)?;
                self.probe.loaded(to, place, signed, &self.slots);
            }
            Micro::Store { from, place } => self.store(self.slots.get(from), place)?,
            Micro::Tick(cycles) => self.tick(cycles.into()),
            Micro::AddressPhase {
                cycles,
                hides_behind_load,
            } => {
                let previous = self.control.previous;
                let waits = previous.results & instruction.address_registers != 0;
                self.tick(match previous.class {
                    Class::SingleLoad if hides_behind_load && !waits => 0,
                    Class::Simple if waits => u32::from(cycles) + 1,
                    _ => cycles.into(),
                });
            }
            Micro::Delay(row) => {
                let cycles = self.agreed(self.slots.get(row), u32::MAX)?;
                self.tick(cycles);
            }
            Micro::TimingOperand(row) if P::AUDITS => {
                self.observe(DependenceKind::VariableTime, self.span(self.slots.get(row)));
            }
            Micro::TimingOperand(_) => {}
            Micro::CheckStack => self.check_stack()?,
            Micro::ReadCycles { to, shift } => {
                let cycles = (self.control.cycles >> shift) as u32;
                self.slots.set(to, Word::same(cycles));
            }
            Micro::Unsupported => {
                return Err(self.fault(FaultKind::Unsupported, None, self.control.pc, 0));
            }
            Micro::ContinueIf { .. } | Micro::Jump { .. } | Micro::IfThen(_) => {
                unreachable!("`step` does these")
            }
        }
        Ok(())
    }

    fn per_lane(&mut self, operation: &PerLane) {
        let mut inputs = vec![0; operation.inputs.len()];
        let results: Vec<u128> = (0..self.lanes.len())
            .map(|lane| {
                for (number, &input) in inputs.iter_mut().zip(&operation.inputs) {
                    *number = self.slots.lane(input, lane);
                }
                (operation.function)(&inputs)
            })
            .collect();
        for (output, shift) in operation.outputs.clone().zip((0..).step_by(32)) {
            let word = (self.slots.pool).collect(|lane, _| (results[lane] >> shift) as u32);
            self.slots.set(output, word);
        }
    }

    fn check_stack(&mut self) -> Result<(), Stop> {
        let pointer = self.core.stack_pointer();
        self.compute(
            Op::Minimum,
            slot::LOWEST_STACK,
            slot::LOWEST_STACK,
            Value::Row(pointer),
            slot::ZERO,
        );
        let (lowest, _) = self.span(self.slots.get(pointer));
        if lowest < self.limits.stack {
            let lane = (0..self.lanes.len())
                .find(|&lane| self.slots.lane(pointer, lane) == lowest)
                .unwrap_or(0);
            return Err(self.fault(FaultKind::StackOverflow, None, lowest, lane));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn tick(&mut self, cycles: u32) {
        self.control.cycles += u64::from(cycles);
        if self.control.sampling {
            self.control.samples += u64::from(cycles);
            for _ in 0..cycles {
                self.probe.end_sample(&self.slots.pool);
            }
        }
        if cycles > 0 {
            self.slots.pool.end_cycle();
        }
    }

    #[inline(always)]
    pub(super) fn observe(&mut self, kind: DependenceKind, (lowest, highest): (u32, u32)) {
        self.probe.observe(Observation {
            kind,
            lowest,
            highest,
        });
    }
}

fn advance_it_state(state: u8) -> u8 {
    if state & 7 == 0 {
        0
    } else {
        (state & 0xe0) | (state << 1 & 0x1f)
    }
}
