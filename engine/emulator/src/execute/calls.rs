//! Taking a group through the steps of a run: entering and leaving calls, and moving bytes in and out.

use std::sync::Arc;

use super::cache::Cache;
use super::{Control, Group, Stop};
use crate::image::RETURN_ADDRESS;
use crate::micro::{Slot, slot};
use crate::pool::Word;
use crate::probes::Probe;
use crate::{Access, Bytes, Call, CallResult, Component, Core, FaultKind, Run, Step, Words};

/// The number that callers use for the APSR.
const STATUS: usize = 16;

impl<P: Probe> Group<P> {
    /// Goes on until all steps are done. Entry 0 of `run` belongs to the lane `first_lane`.
    pub fn follow(&mut self, steps: &[Step], run: &mut Run, first_lane: usize) -> Result<(), Stop> {
        while let Some(step) = steps.get(self.control.step) {
            match step {
                Step::Write { address, data } => {
                    self.write_bytes(*address, data);
                    self.probe.written(*address, data.get(self.lanes[0]));
                }
                Step::Read { address, length } => {
                    for (lane, number) in self.lanes.iter().enumerate() {
                        let to = &mut run.reads[self.control.read]
                            [(number - first_lane) * length..][..*length];
                        self.read_bytes(*address, lane, to);
                    }
                    self.control.read += 1;
                }
                Step::Call(call) => {
                    if !self.control.in_call {
                        self.enter(call);
                    }
                    match self.run() {
                        Stop::Returned => self.leave(&mut run.calls[self.control.call], first_lane),
                        stop => return Err(stop),
                    }
                }
            }
            self.control.step += 1;
        }
        for number in &self.lanes {
            run.lengths[number - first_lane] = self.control.samples as i64;
        }
        self.probe.finish();
        Ok(())
    }

    pub fn write_bytes(&mut self, address: u32, bytes: &Bytes) {
        if let Some(index) = self.image.find(address) {
            let (pool, area) = (&mut self.slots.pool, &self.image.areas[index]);
            let all_alike = matches!(bytes, Bytes::Shared(_));
            self.memory[index].write_bytes(pool, area, address, all_alike, |lane| {
                bytes.get(self.lanes[lane])
            });
        }
    }

    pub fn read_bytes(&self, address: u32, lane: usize, to: &mut [u8]) {
        if let Some(index) = self.image.find(address) {
            self.memory[index].read_bytes(
                &self.slots.pool,
                &self.image.areas[index],
                address,
                lane,
                to,
            );
        }
    }

    /// Shows the probe the bytes that the first two arguments, a pointer and a length, describe.
    #[cold]
    pub(super) fn capture_argument(&mut self) -> Result<(), Stop> {
        let pointer = self.core.argument_registers().start;
        for lane in 0..self.lanes.len() {
            let (address, length) = (
                self.slots.lane(pointer, lane),
                self.slots.lane(pointer + 1, lane) as usize,
            );
            if length > 0 {
                if self.image.holding(address, length).is_none() {
                    return Err(self.fault(FaultKind::Unmapped, Some(Access::Read), address, lane));
                }
                let mut bytes = vec![0; length];
                self.read_bytes(address, lane, &mut bytes);
                self.probe.capture(lane, &bytes);
            }
        }
        Ok(())
    }

    pub fn enter(&mut self, call: &Call) {
        let Control {
            samples,
            wait_states,
            step,
            call: calls,
            read,
            ..
        } = self.control;
        let trigger =
            |address: Option<u32>| address.filter(|_| call.record).map(|address| address & !1);
        self.control = Control {
            pc: call.address & !1,
            samples,
            watching: call.record,
            detailed: call.record
                && (self.probe.wants(Component::Compare) || self.probe.wants(Component::Flags)),
            wait_states,
            step,
            call: calls,
            read,
            in_call: true,
            start_at: trigger(call.start_at),
            stop_at: trigger(call.stop_at),
            ..Control::default()
        };
        self.limits = Arc::clone(&call.limits);
        self.seeds = Arc::clone(&call.seeds);
        self.cache = (self.core == Core::CortexA9).then(|| Cache::empty(self.lanes.len()));
        self.probe.begin_call(calls, call.record);
        self.set_sampling(call.record && call.start_at.is_none());
        self.load_registers(call);
    }

    fn load_registers(&mut self, call: &Call) {
        for slot in 0..slot::TEMPORARY {
            self.slots.set(slot, Word::same(0));
        }
        let (core, (stacked, stack_pointer)) = (self.core, call.stacked(self.core));
        self.slots.set(slot::Z, Word::same(1));
        self.slots
            .set(core.stack_pointer(), Word::same(stack_pointer));
        let back = RETURN_ADDRESS | u32::from(core.is_arm());
        self.slots.set(core.link_register(), Word::same(back));
        for (register, words) in core.argument_registers().zip(&call.arguments) {
            let word = self.given(words, |number| number);
            self.slots.set(register, word);
        }
        for (address, words) in (stack_pointer..).step_by(4).zip(stacked) {
            let word = self.given(words, |number| number);
            let index = self.image.find(address).expect("the call was checked");
            let area = &self.image.areas[index];
            let cell = self.memory[index].cell(area, area.word_index(address));
            self.slots.pool.put(cell, word);
        }
        for (register, words) in &call.registers {
            self.set_register(*register, words);
        }
        self.slots
            .set(slot::LOWEST_STACK, self.slots.get(core.stack_pointer()));
    }

    /// This group's part of the numbers that a call was given.
    fn given(&mut self, words: &Words, convert: impl Fn(u32) -> u32) -> Word {
        (self.slots.pool).collect(|lane, _| convert(words.get(self.lanes[lane])))
    }

    fn leave(&mut self, result: &mut CallResult, first_lane: usize) {
        let count = self.core.register_count();
        for (lane, number) in self.lanes.iter().enumerate() {
            let entry = number - first_lane;
            result.value[entry] = self.slots.lane(self.core.argument_registers().start, lane);
            let stalls = self.cache.as_ref().map_or(0, |cache| cache.stalls[lane]);
            result.cycles[entry] = self.control.cycles as i64 + i64::from(stalls);
            result.instructions[entry] = self.control.instructions as i64;
            result.random_reads[entry] = self.control.random_reads;
            result.activity[entry] = self.control.activity;
            result.lowest_stack_pointer[entry] = self.slots.lane(slot::LOWEST_STACK, lane);
            for (register, word) in result.registers[entry * count..][..count]
                .iter_mut()
                .enumerate()
            {
                *word = self.register(register, lane);
            }
        }
        self.control.in_call = false;
        self.control.call += 1;
    }

    fn register(&self, number: usize, lane: usize) -> u32 {
        if number != STATUS || !self.core.is_arm() {
            return self.slots.lane(number as Slot, lane);
        }
        let flags = [slot::N, slot::Z, slot::C, slot::V, slot::Q, slot::GE];
        crate::decode::pack_status(&flags.map(|flag| self.slots.lane(flag, lane)))
    }

    fn set_register(&mut self, number: usize, words: &Words) {
        if number != STATUS || !self.core.is_arm() {
            let word = self.given(words, |number| number);
            return self.slots.set(number as Slot, word);
        }
        for flag in slot::N..=slot::GE {
            let place = usize::from(flag - slot::N);
            let word = self.given(words, |status| crate::decode::unpack_status(status)[place]);
            self.slots.set(flag, word);
        }
    }
}
