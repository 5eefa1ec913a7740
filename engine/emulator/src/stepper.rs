//! One processor that boots like a chip and pauses at its peripherals, so that the caller can model them.

use std::sync::Arc;

use crate::error::require;
use crate::execute::{Group, Stop};
use crate::image::Image;
use crate::probes::signal::Signal;
use crate::steps::{check_readable, check_writable};
use crate::{Bytes, Call, Error, Machine, Weights};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Waits for `Stepper::answer`.
    Read {
        address: u32,
        size: u8,
    },
    Write {
        address: u32,
        size: u8,
        value: u32,
    },
    /// The cycles asked for have passed.
    Limit,
}

pub struct Stepper {
    image: Arc<Image>,
    group: Group<Signal>,
    waiting: bool,
}

impl Stepper {
    /// A Cortex-M boots from the vector table at `start`; another core starts executing there.
    pub fn new(machine: &Machine, start: u32, weights: Weights) -> Result<Self, Error> {
        let group = machine.group(0..1, Signal::new(weights));
        let mut stepper = Self {
            image: Arc::clone(&machine.image),
            group,
            waiting: false,
        };
        let mut reset = Call {
            address: start,
            record: true,
            ..Call::default()
        };
        if machine.core().is_cortex_m() {
            let table = stepper.read(start, 8)?;
            let vector = |index: usize| u32::from_le_bytes(table.as_chunks().0[index]);
            (reset.stack_pointer, reset.address) = (vector(0) & !3, vector(1));
            require!(
                reset.address & 1 == 1,
                "there is no vector table at {start:#010x}: its reset vector is even"
            );
        }
        stepper.group.enter(&reset);
        stepper.set_recording(false);
        Ok(stepper)
    }

    /// Runs until a device is touched, or to the end of the instruction in which `cycles` have passed.
    pub fn run(&mut self, cycles: u64) -> Result<Pause, Error> {
        self.group.control.pause_at = Some(self.cycles().saturating_add(cycles));
        match self.group.run() {
            Stop::Pause(pause) => {
                self.waiting = matches!(pause, Pause::Read { .. });
                Ok(pause)
            }
            Stop::Fault(fault) => Err((*fault).into()),
            Stop::Returned => Err(Error::Invalid(
                "the firmware returned from its reset handler".into(),
            )),
            Stop::Split => unreachable!("one lane cannot disagree"),
        }
    }

    pub fn answer(&mut self, value: u32) -> Result<(), Error> {
        require!(self.waiting, "no read is waiting for an answer");
        self.group.control.answer = Some(value);
        Ok(())
    }

    pub fn take_samples(&mut self) -> Vec<f32> {
        std::mem::take(&mut self.group.probe.samples)
    }

    pub fn read(&self, address: u32, length: usize) -> Result<Vec<u8>, Error> {
        check_readable(&self.image, address, length)?;
        let mut bytes = vec![0; length];
        self.group.read_bytes(address, 0, &mut bytes);
        Ok(bytes)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        check_writable(&self.image, address, bytes.len())?;
        self.group
            .write_bytes(address, &Bytes::Shared(bytes.to_vec()));
        Ok(())
    }

    pub fn recording(&self) -> bool {
        self.group.control.sampling
    }

    pub fn set_recording(&mut self, recording: bool) {
        self.group.set_sampling(recording);
    }

    pub fn wait_states(&self) -> u32 {
        self.group.control.wait_states
    }

    pub fn set_wait_states(&mut self, wait_states: u8) {
        self.group.control.wait_states = wait_states.into();
    }

    pub fn cycles(&self) -> u64 {
        self.group.control.cycles
    }

    pub fn pc(&self) -> u32 {
        self.group.control.pc
    }
}
