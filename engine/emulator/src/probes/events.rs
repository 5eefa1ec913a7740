//! Names every word that leaks, so that lanes which run at different paces can still be compared.
//!
//! An event is one change or value of one component. It is named by the chain of calls, the instruction,
//! how often that has run in this chain, and its place among the component's events there. A delay elsewhere
//! changes none of these.

use rustc_hash::FxHashMap;

use super::stack::{CallStack, combine};
use super::{Change, Probe};
use crate::Component;
use crate::kernels::MOST_COUNTED_LANES;
use crate::pool::{Pool, Word};

/// Where and when an event happens.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub name: u64,
    pub component: Component,
    pub address: u32,
    /// The instruction that left the value which is replaced.
    pub earlier: Option<u32>,
    /// In the lane that was seen first.
    pub sample: u64,
    /// A hash of the chain of calls.
    pub context: u64,
}

/// What is done with the events of a group.
pub trait Sink: Sized {
    fn select(&self, lanes: &[usize]) -> Self;
    fn wants(&self, component: Component) -> bool;
    fn flips(&mut self, event: Event, old: Word, new: Word, pool: &Pool);
    fn values(&mut self, event: Event, word: Word, pool: &Pool) {
        self.flips(event, Word::same(0), word, pool);
    }
    fn entered(&mut self, _stack: &CallStack) {}
    fn captures_at(&self, _address: u32) -> bool {
        false
    }
    fn capture(&mut self, _lane: usize, _bytes: &[u8]) {}
    fn finish(&mut self) {}
}

pub struct Namer<S> {
    sink: S,
    place: Place,
}

#[derive(Clone)]
struct Place {
    recorded: bool,
    sampling: bool,
    sample: u64,
    stack: CallStack,
    address: u32,
    /// The name of this run of the instruction, once it has had an event, and its events in each component.
    execution: Option<u64>,
    events: [u16; Component::COUNT],
    repetitions: FxHashMap<u64, u32>,
    row_writers: [Option<u32>; 256],
    cell_writers: FxHashMap<u32, u32>,
}

impl<S: Sink> Namer<S> {
    pub fn new(sink: S) -> Self {
        let place = Place {
            recorded: false,
            sampling: false,
            sample: 0,
            stack: CallStack::default(),
            address: 0,
            execution: None,
            events: [0; Component::COUNT],
            repetitions: FxHashMap::default(),
            row_writers: [None; 256],
            cell_writers: FxHashMap::default(),
        };
        Self { sink, place }
    }
}

impl Place {
    #[inline]
    fn event(&mut self, component: Component, earlier: Option<u32>) -> Event {
        let context = self.stack.context();
        let execution = *self.execution.get_or_insert_with(|| {
            let site = combine(context, self.address.into());
            let repetition = self.repetitions.entry(site).or_default();
            *repetition += 1;
            combine(site, (*repetition).into())
        });
        let events = &mut self.events[component as usize];
        *events += 1;
        Event {
            name: execution ^ (u64::from(*events) << 8 | component as u64),
            component,
            address: self.address,
            earlier,
            sample: self.sample,
            context,
        }
    }
}

impl<S: Sink> Probe for Namer<S> {
    /// Naming an event and storing its sums cost as much as counting some hundred lanes.
    const WIDEST_GROUP: usize = MOST_COUNTED_LANES;
    const CAPTURES: bool = true;

    fn select(&self, lanes: &[usize]) -> Self {
        Self {
            sink: self.sink.select(lanes),
            place: self.place.clone(),
        }
    }

    /// Everything is named, so that a name does not depend on what a sink wants.
    fn wants(&self, _component: Component) -> bool {
        true
    }

    #[inline]
    fn replace(&mut self, change: Change, old: Word, new: Word, pool: &Pool) {
        let place = &mut self.place;
        let earlier = match change.component {
            Component::MemoryCell => place.cell_writers.insert(change.place, place.address),
            _ => place.row_writers[change.place as usize].replace(place.address),
        };
        if place.sampling {
            let event = place.event(change.component, earlier);
            if self.sink.wants(change.component) {
                self.sink.flips(event, old, new, pool);
            }
        }
    }

    #[inline]
    fn weigh(&mut self, component: Component, word: Word, pool: &Pool) {
        let event = self.place.event(component, None);
        if self.sink.wants(component) {
            self.sink.values(event, word, pool);
        }
    }

    fn inherit(&mut self, heir: Change, from: Change) {
        self.place.row_writers[heir.place as usize] = self.place.row_writers[from.place as usize];
    }

    fn set_sampling(&mut self, sampling: bool) {
        self.place.sampling = sampling;
    }

    fn end_sample(&mut self, _pool: &Pool) {
        self.place.sample += 1;
    }

    fn begin_call(&mut self, _number: usize, recorded: bool) {
        let place = &mut self.place;
        (place.recorded, place.stack) = (recorded, CallStack::default());
        place.row_writers.fill(None);
    }

    fn begin_instruction(&mut self, address: u32) {
        let place = &mut self.place;
        (place.address, place.execution) = (address, None);
        place.events.fill(0);
    }

    fn captures_at(&self, address: u32) -> bool {
        self.place.recorded && self.sink.captures_at(address)
    }

    fn capture(&mut self, lane: usize, bytes: &[u8]) {
        self.sink.capture(lane, bytes);
    }

    fn called(&mut self, return_address: u32) {
        if self.place.recorded {
            self.place.stack.called(return_address);
            self.sink.entered(&self.place.stack);
        }
    }

    fn jumped(&mut self, address: u32) {
        self.place.stack.jumped(address);
    }

    fn finish(&mut self) {
        self.sink.finish();
    }
}
