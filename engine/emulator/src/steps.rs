//! What the lanes of a run are asked to do, and what they report.

use std::ops::Range;
use std::sync::Arc;

use crate::error::require;
use crate::image::Image;
use crate::{Core, Error, RegionKind};

#[derive(Clone, Debug)]
pub enum Words {
    Shared(u32),
    PerLane(Vec<u32>),
}

impl Words {
    pub(crate) fn get(&self, lane: usize) -> u32 {
        match self {
            Self::Shared(word) => *word,
            Self::PerLane(words) => words[lane],
        }
    }
}

#[derive(Clone, Debug)]
pub enum Bytes {
    Shared(Vec<u8>),
    /// The lanes' bytes, end to end.
    PerLane {
        lanes: usize,
        bytes: Vec<u8>,
    },
}

impl Bytes {
    pub(crate) fn length(&self) -> usize {
        match self {
            Self::Shared(bytes) => bytes.len(),
            Self::PerLane { lanes, bytes } => bytes.len() / (*lanes).max(1),
        }
    }

    pub(crate) fn get(&self, lane: usize) -> &[u8] {
        match self {
            Self::Shared(bytes) => bytes,
            Self::PerLane { bytes, .. } => &bytes[lane * self.length()..][..self.length()],
        }
    }
}

/// What firmware may not do during a call.
#[derive(Clone, Debug)]
pub struct Limits {
    pub stack: u32,
    pub guards: Vec<Range<u64>>,
    pub write_guards: Vec<Range<u64>>,
    pub instructions: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            stack: 0,
            guards: Vec::new(),
            write_guards: Vec::new(),
            instructions: u64::MAX,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub address: u32,
    pub stack_pointer: u32,
    pub arguments: Vec<Words>,
    pub registers: Vec<(usize, Words)>,
    pub record: bool,
    pub start_at: Option<u32>,
    pub stop_at: Option<u32>,
    pub limits: Arc<Limits>,
    /// One for each lane, from which its reads of `RegionKind::Random` come. Without any, those read as 0.
    pub seeds: Arc<[u64]>,
}

impl Call {
    /// The arguments that go on the stack, and the stack pointer below them.
    pub(crate) fn stacked(&self, core: Core) -> (&[Words], u32) {
        match self.arguments.get(core.argument_registers().len()..) {
            None | Some([]) => (&[], self.stack_pointer),
            Some(rest) => (
                rest,
                self.stack_pointer.wrapping_sub(4 * rest.len() as u32)
                    & !(core.stack_alignment() - 1),
            ),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Write { address: u32, data: Bytes },
    Call(Call),
    Read { address: u32, length: usize },
}

impl Step {
    pub(crate) fn check(&self, core: Core, image: &Image, lanes: usize) -> Result<(), Error> {
        match self {
            Self::Write { address, data } => {
                if let Bytes::PerLane { lanes: given, .. } = *data {
                    require!(
                        given == lanes,
                        "the data for {address:#010x} has {given} rows for {lanes} lanes"
                    );
                }
                check_writable(image, *address, data.length())
            }
            Self::Read { address, length } => check_readable(image, *address, *length),
            Self::Call(call) => {
                for words in call
                    .arguments
                    .iter()
                    .chain(call.registers.iter().map(|(_, words)| words))
                {
                    if let Words::PerLane(words) = words {
                        require!(
                            words.len() == lanes,
                            "an argument has {} values for {lanes} lanes",
                            words.len()
                        );
                    }
                }
                require!(
                    call.seeds.is_empty() || call.seeds.len() == lanes,
                    "there are {} seeds for {lanes} lanes",
                    call.seeds.len()
                );
                for &(number, _) in &call.registers {
                    let reserved = if core.is_arm() {
                        number == 15 || (17..32).contains(&number)
                    } else {
                        number == 0
                    };
                    require!(
                        number < core.register_count() && !reserved,
                        "{} has no register {number} to set",
                        core.name()
                    );
                }
                require!(
                    call.stack_pointer % 4 == 0,
                    "the stack pointer must be a multiple of 4"
                );
                let (stacked, stack_pointer) = call.stacked(core);
                check_writable(image, stack_pointer, 4 * stacked.len())
            }
        }
    }
}

pub(crate) fn check_readable(image: &Image, address: u32, length: usize) -> Result<(), Error> {
    require!(
        length == 0 || image.holding(address, length).is_some(),
        "cannot read {length} bytes at {address:#010x}: no one region holds them"
    );
    Ok(())
}

pub(crate) fn check_writable(image: &Image, address: u32, length: usize) -> Result<(), Error> {
    let is_ram = |index: usize| image.areas[index].kind == RegionKind::Ram;
    require!(
        length == 0 || image.holding(address, length).is_some_and(is_ram),
        "cannot write {length} bytes at {address:#010x}: no one RAM region holds them"
    );
    Ok(())
}

/// One entry per lane.
#[derive(Clone, Debug, Default)]
pub struct CallResult {
    pub value: Vec<u32>,
    /// `Core::register_count` words for each lane.
    pub registers: Vec<u32>,
    pub cycles: Vec<i64>,
    pub instructions: Vec<i64>,
    pub lowest_stack_pointer: Vec<u32>,
    pub random_reads: Vec<u32>,
    pub activity: Vec<Activity>,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub calls: Vec<CallResult>,
    /// For each `Read`, the lanes' bytes end to end.
    pub reads: Vec<Vec<u8>>,
    /// Samples in each lane's whole trace.
    pub lengths: Vec<i64>,
}

impl Run {
    pub(crate) fn zeros(core: Core, steps: &[Step], lanes: usize) -> Self {
        let mut run = Self {
            lengths: vec![0; lanes],
            ..Self::default()
        };
        for step in steps {
            match step {
                Step::Write { .. } => {}
                Step::Read { length, .. } => run.reads.push(vec![0; lanes * length]),
                Step::Call(_) => run.calls.push(CallResult {
                    value: vec![0; lanes],
                    registers: vec![0; lanes * core.register_count()],
                    cycles: vec![0; lanes],
                    instructions: vec![0; lanes],
                    lowest_stack_pointer: vec![0; lanes],
                    random_reads: vec![0; lanes],
                    activity: vec![Activity::default(); lanes],
                }),
            }
        }
        run
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.lengths.extend(later.lengths);
        for (read, later) in self.reads.iter_mut().zip(later.reads) {
            read.extend(later);
        }
        for (call, later) in self.calls.iter_mut().zip(later.calls) {
            call.value.extend(later.value);
            call.registers.extend(later.registers);
            call.cycles.extend(later.cycles);
            call.instructions.extend(later.instructions);
            call.lowest_stack_pointer.extend(later.lowest_stack_pointer);
            call.random_reads.extend(later.random_reads);
            call.activity.extend(later.activity);
        }
    }

    /// The length of the traces, if all lanes agree on it.
    pub fn common_length(&self) -> Option<u64> {
        let first = *self.lengths.first()?;
        self.lengths
            .iter()
            .all(|&length| length == first)
            .then_some(first as u64)
    }
}

/// What a call did that costs energy. A load or store of several registers counts once for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub multiplies: u64,
    pub jumps: u64,
    pub ram_reads: u64,
    pub flash_reads: u64,
    pub writes: u64,
}
