//! Loads and stores. Buses and cells always carry whole aligned words.

use super::{Group, Stop};
use crate::kernels::Op;
use crate::micro::{Place, Slot, latch, slot};
use crate::pool::Word;
use crate::probes::stack::combine;
use crate::probes::{Change, Probe};
use crate::{Access, Component, DependenceKind, FaultKind, Pause, RegionKind};

/// A checked access. Unless `shared`, each lane's address is in `slot::ADDRESS`.
#[derive(Clone, Copy)]
struct Target {
    area: usize,
    kind: RegionKind,
    lowest: u32,
    highest: u32,
    /// The place within its word of an unaligned access, which is the same in all lanes; else 0.
    skew: u32,
}

impl Target {
    fn shared(self) -> bool {
        self.lowest == self.highest
    }
}

impl<P: Probe> Group<P> {
    pub(super) fn load(&mut self, to: Slot, place: Place, signed: bool) -> Result<(), Stop> {
        let target = self.locate(place, Access::Read)?;
        let extract = match (place.size, signed) {
            (1, false) => Some(Op::Byte),
            (1, true) => Some(Op::SignedByte),
            (2, false) => Some(Op::Half),
            (2, true) => Some(Op::SignedHalf),
            _ => None,
        };
        if target.kind == RegionKind::Device && self.control.pause_at.is_some() {
            let pause = Pause::Read {
                address: target.lowest,
                size: place.size,
            };
            let value = self.control.answer.take().ok_or(Stop::Pause(pause))?;
            let word = Word::same(extract.map_or(value, |op| op.apply(value, 0, 0)));
            self.slots.set(to, word);
            self.drive_memory_bus(Component::LoadBus, word);
            return Ok(());
        }
        if target.kind == RegionKind::Device {
            self.control.polled = Some((target.lowest, self.control.instructions));
        }
        let (mut word, mut address) = (self.load_word(target), self.address(target));
        if target.skew != 0 {
            self.slots.set(to, word); // which keeps it beyond the tick
            self.tick(unaligned_cycles(place.size, target.skew));
            let mut rest = Word::same(0);
            if target.skew + u32::from(place.size) > 4 {
                let next = self.next_word(target);
                rest = self.load_word(next);
            }
            word = self.computed(Op::Funnel, word, Word::same(8 * target.skew), rest);
            address = Word::same(0);
        }
        if let Some(op) = extract {
            word = self.computed(op, word, address, Word::same(0));
        }
        self.slots.set(to, word);
        Ok(())
    }

    pub(super) fn store(&mut self, from: Word, place: Place) -> Result<(), Stop> {
        let target = self.locate(place, Access::Write)?;
        let bits = u32::MAX >> (32 - 8 * u32::from(place.size));
        if matches!(target.kind, RegionKind::Device | RegionKind::Random) {
            self.drive_memory_bus(Component::StoreBus, from);
            let pause = Pause::Write {
                address: target.lowest,
                size: place.size,
                value: self.slots.pool.lane(from, 0) & bits,
            };
            return if self.control.pause_at.is_some() {
                Err(Stop::Pause(pause))
            } else {
                Ok(())
            };
        }
        if target.skew != 0 {
            let shift = 8 * target.skew;
            self.store_bits(target, from, shift, bits << shift);
            self.tick(unaligned_cycles(place.size, target.skew));
            if bits >> (32 - shift) != 0 {
                let next = self.next_word(target);
                self.store_bits(next, from, shift, bits >> (32 - shift));
            }
        } else if place.size == 4 {
            self.store_word(target, from);
        } else {
            let old = self.read_word(target);
            let merge = if place.size == 1 {
                Op::WithByte
            } else {
                Op::WithHalf
            };
            let new = self.computed(merge, old, self.address(target), from);
            self.store_word(target, new);
        }
        Ok(())
    }

    /// Checks an access. The lanes must agree on all that decides its time: the area and any misalignment.
    #[inline(always)]
    fn locate(&mut self, place: Place, access: Access) -> Result<Target, Stop> {
        let base = self.slots.get(place.base);
        let first = self.slots.pool.lane(base, 0).wrapping_add(place.offset);
        let varying = self.varying_bits(base);
        let (mut lowest, mut highest) = (first, first);
        if varying != 0 {
            let addresses = self.with_number(Op::Add, base, place.offset);
            self.slots.set(slot::ADDRESS, addresses);
            (lowest, highest) = self.span(addresses);
        }
        let (size, alignment) = (u32::from(place.size), u32::from(place.alignment));
        let mut skew = 0;
        if (first | varying) & (size.max(alignment) - 1) != 0 {
            if varying != 0 {
                self.agreed(self.slots.get(slot::ADDRESS), alignment.max(4) - 1)?;
            }
            if !first.is_multiple_of(alignment) {
                return Err(self.fault(FaultKind::Unaligned, Some(access), first, 0));
            }
            skew = if first.is_multiple_of(size) {
                0
            } else {
                first % 4
            };
        }
        let holding = |address| self.image.holding(address, size as usize);
        let area = holding(lowest).filter(|&area| varying == 0 || holding(highest) == Some(area));
        let Some(area) = area else {
            return Err(self.part_by_area(first, varying != 0, size, access));
        };
        let target = Target {
            area,
            kind: self.image.areas[area].kind,
            lowest,
            highest,
            skew,
        };
        if access == Access::Write && target.kind == RegionKind::Flash {
            return Err(self.fault(FaultKind::ReadOnly, Some(access), first, 0));
        }
        self.check_guards(target, size, access)?;
        self.observe(DependenceKind::Address, (lowest, highest));
        let counted = &mut self.control.activity;
        match (access, target.kind) {
            (Access::Write, _) => counted.writes += 1,
            (_, RegionKind::Flash) => counted.flash_reads += 1,
            _ => counted.ram_reads += 1,
        }
        Ok(target)
    }

    /// Faults for the first lane whose address is unmapped; with none, the lanes are in different areas.
    #[cold]
    fn part_by_area(&mut self, first: u32, varies: bool, size: u32, access: Access) -> Stop {
        let mut areas = Vec::new();
        for lane in 0..self.lanes.len() {
            let address = if varies {
                self.slots.lane(slot::ADDRESS, lane)
            } else {
                first
            };
            match self.image.holding(address, size as usize) {
                Some(area) => areas.push(area as u32),
                None => return self.fault(FaultKind::Unmapped, Some(access), address, lane),
            }
        }
        let key = self.slots.pool.collect(|lane, _| areas[lane]);
        self.slots.set(slot::KEY, key);
        Stop::Split
    }

    #[inline(always)]
    fn check_guards(&self, target: Target, size: u32, access: Access) -> Result<(), Stop> {
        let write_guards = if access == Access::Write {
            &self.limits.write_guards[..]
        } else {
            &[]
        };
        for guard in self.limits.guards.iter().chain(write_guards) {
            let touches = |lowest: u32, highest: u32| {
                u64::from(lowest) < guard.end
                    && guard.start < u64::from(highest) + u64::from(size)
                    && !guard.is_empty()
            };
            if touches(target.lowest, target.highest) {
                let shared = [target.lowest];
                let addresses = self.slots.pool.row(self.address(target)).unwrap_or(&shared);
                if let Some(lane) = addresses
                    .iter()
                    .position(|&address| touches(address, address))
                {
                    let address = addresses[lane].max(guard.start as u32);
                    return Err(self.fault(FaultKind::Guard, Some(access), address, lane));
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn address(&self, target: Target) -> Word {
        if target.shared() {
            Word::same(target.lowest)
        } else {
            self.slots.get(slot::ADDRESS)
        }
    }

    fn next_word(&mut self, target: Target) -> Target {
        let step = 4 - target.skew;
        let addresses = self.with_number(Op::Add, self.address(target), step);
        self.slots.set(slot::ADDRESS, addresses);
        Target {
            lowest: target.lowest + step,
            highest: target.highest + step,
            ..target
        }
    }

    #[inline(always)]
    fn read_word(&mut self, target: Target) -> Word {
        let (area, pages) = (&self.image.areas[target.area], &self.memory[target.area]);
        if target.shared() {
            return pages.word(area, area.word_index(target.lowest));
        }
        let (addresses, span) = (self.address(target), (target.lowest, target.highest));
        pages.gather(self.kernels, &mut self.slots.pool, area, addresses, span)
    }

    #[inline(always)]
    fn load_word(&mut self, target: Target) -> Word {
        if target.kind == RegionKind::Flash {
            self.tick(self.control.wait_states);
        }
        let word = if target.kind == RegionKind::Random {
            self.draw_word()
        } else {
            self.touch_cache(target);
            self.read_word(target)
        };
        self.drive_memory_bus(Component::LoadBus, word);
        word
    }

    #[cold]
    fn draw_word(&mut self) -> Word {
        let place = (self.control.call as u64) << 32 | u64::from(self.control.random_reads);
        self.control.random_reads = self.control.random_reads.wrapping_add(1);
        self.slots.pool.collect(|lane, _| {
            let seed = self.seeds.get(self.lanes[lane]);
            seed.map_or(0, |&seed| combine(combine(seed, 0), place) as u32)
        })
    }

    /// Stores the chosen bits of `from`, rotated left by `shift`.
    fn store_bits(&mut self, target: Target, from: Word, shift: u32, bits: u32) {
        let old = self.read_word(target);
        let turned = self.with_number(Op::RotateRight, from, 32 - shift);
        let new = self.computed(Op::Select, turned, Word::same(bits), old);
        self.store_word(target, new);
    }

    fn store_word(&mut self, target: Target, new: Word) {
        self.touch_cache(target);
        self.drive_memory_bus(Component::StoreBus, new);
        let change = Change {
            component: Component::MemoryCell,
            place: target.lowest & !3,
        };
        let (old, addresses) = (self.read_word(target), self.address(target));
        let (area, pool) = (&self.image.areas[target.area], &mut self.slots.pool);
        let pages = &mut self.memory[target.area];
        self.probe.replace(change, old, new, pool);
        if target.shared() {
            return pool.put(pages.cell(area, area.word_index(target.lowest)), new);
        }
        for lane in 0..self.lanes.len() {
            let cell = pages.cell(area, area.word_index(pool.lane(addresses, lane)));
            pool.put_lane(cell, lane, pool.lane(new, lane));
        }
    }

    #[inline(always)]
    fn drive_memory_bus(&mut self, bus: Component, word: Word) {
        self.drive(bus, latch(bus), word);
        self.drive(Component::SharedBus, latch(Component::SharedBus), word);
    }

    #[inline(always)]
    fn touch_cache(&mut self, target: Target) {
        let addresses = self.address(target);
        if let Some(cache) = &mut self.cache {
            match self.slots.pool.row(addresses) {
                Some(addresses) => cache.touch_each(addresses),
                None => cache.touch_shared(target.lowest),
            }
        }
    }
}

/// The bus breaks a word at an odd address into three transfers, and anything else unaligned into two.
fn unaligned_cycles(size: u8, skew: u32) -> u32 {
    if size == 4 && skew % 2 == 1 { 2 } else { 1 }
}
