//! What loads and stores do to shadows. An address that can change stands for all the bytes that it can reach.

use super::Tracker;
use crate::flow::graph::Source;
use crate::flow::memory::Cell;
use crate::flow::shadow::{Class, Origins, Shadow, Tracked};
use crate::flow::sites::SiteKind;
use crate::kernels::Op;
use crate::micro::{Place, Slot, latch};
use crate::pool::Slots;
use crate::{Component, RegionKind};

/// The most bytes that a store to a secret address is spread over.
const WIDEST_SECRET_STORE: u64 = 4096;
/// A wider bound on any other address is mostly a loose one. The access then counts for the present public data
/// and masks only, which loses nothing about the secrets.
const WIDEST_PUBLIC_ACCESS: u64 = 64;

impl Tracker<'_> {
    pub(super) fn load(&mut self, to: Slot, place: Place, signed: bool, rows: &Slots) {
        let address = self.locate(place, rows);
        let bits = u32::MAX >> (32 - 8 * u32::from(place.size));
        let mut word = Tracked::constant(rows.first(to) & bits);
        let (kind, chooser) = (self.memory.kind(address.value), address.shadow.origins);
        let mut on_bus = Origins::NONE;
        let mut opaque = address.shadow.unknown() != 0;
        match kind {
            Some(RegionKind::Ram) => {
                on_bus = self.word_origins(address.value, place.size);
                if on_bus != Origins::NONE {
                    word = self.gather(address.value, place.size, word.value);
                }
            }
            Some(RegionKind::Random) => {
                (word.shadow, opaque) = (Shadow::of_class(Class::Mask, bits), true);
            }
            // A constant table is a function of its index.
            Some(RegionKind::Flash) => opaque = chooser != Origins::NONE,
            Some(RegionKind::Device) | None => word.shadow = Shadow::new([0; 3], Origins::STATE),
        }
        if opaque {
            let mut origins = chooser;
            if let Some((start, length)) = self.span(&address, place, WIDEST_PUBLIC_ACCESS)
                && kind == Some(RegionKind::Ram)
            {
                origins |= self.memory.origins(start, length);
            }
            word.shadow = word.shadow.or(Shadow::mixing(origins, bits));
            self.graph.note(&mut word, self.moment, || Source::Opaque);
        }
        self.publish(&mut word.shadow, || if opaque { u32::MAX } else { 0 });
        if signed && place.size < 4 {
            let extend = [Op::SignedByte, Op::SignedHalf][usize::from(place.size) - 1];
            word = self.apply(extend, [word, Tracked::default(), Tracked::default()]);
        }
        self.slots[usize::from(to)] = word.shadow;
        self.cross(Component::LoadBus, word.shadow.origins | chooser, on_bus);
    }

    pub(super) fn store(&mut self, from: Slot, place: Place, rows: &Slots) {
        let (address, word) = (self.locate(place, rows), self.word(from, rows));
        let moved = word.shadow.origins | address.shadow.origins;
        let is_secret = address.shadow.origins.meets(Origins::SECRET);
        let widest = if is_secret {
            WIDEST_SECRET_STORE
        } else {
            WIDEST_PUBLIC_ACCESS
        };
        let span = self.span(&address, place, widest);
        if is_secret && span.is_none() {
            self.reach(SiteKind::Escape, address, None);
        }
        if self.memory.kind(address.value) != Some(RegionKind::Ram) {
            return self.cross(Component::StoreBus, moved, Origins::NONE);
        }
        let old = self.word_origins(address.value, place.size);
        self.touch(Origins::NONE, old);
        let beside = if place.size < 4 { old } else { Origins::NONE };
        self.cross(Component::StoreBus, moved, beside);
        if address.shadow.unknown() == 0 {
            return self.put(address.value, place.size, &word.shadow);
        }
        if span.is_none() {
            self.put(address.value, place.size, &Shadow::default());
        }
        let (start, length) = span.unwrap_or((address.value, place.size.into()));
        for at in (0..length).map(|offset| start.wrapping_add(offset)) {
            let origins = self.memory.get(at).origins | moved;
            let mut byte = Tracked {
                value: 0,
                shadow: Shadow::mixing(origins, 0xff),
            };
            self.graph.note(&mut byte, self.moment, || Source::Unknown);
            self.put(at, 1, &byte.shadow);
        }
    }

    pub(super) fn put(&mut self, address: u32, size: u8, shadow: &Shadow) {
        if size == 4 && address.is_multiple_of(4) {
            *self.memory.word_mut(address) = [0, 1, 2, 3].map(|byte| Cell::byte_of(shadow, byte));
            return;
        }
        for byte in 0..size {
            *self.memory.get_mut(address.wrapping_add(byte.into())) = Cell::byte_of(shadow, byte);
        }
    }

    /// Code in RAM may itself have been computed from a secret.
    #[cold]
    pub(super) fn check_code(&mut self) {
        let origins = self.memory.origins(self.present.address, 4);
        if origins.meets(Origins::SECRET) {
            let shadow = Shadow::mixing(origins, u32::MAX);
            self.reach(SiteKind::Jump, Tracked { value: 0, shadow }, None);
        }
    }

    #[inline]
    fn locate(&mut self, place: Place, rows: &Slots) -> Tracked {
        let mut address = self.word(place.base, rows);
        if address.shadow.unknown() == 0 {
            address.value = address.value.wrapping_add(place.offset);
            return address;
        }
        let offset = Tracked::constant(place.offset);
        address = self.apply(Op::Add, [address, offset, Tracked::default()]);

        self.reach(SiteKind::Address, address, None);
        // Even without a cache, an unaligned access takes longer, and so does one to slow flash.
        let size = u32::from(place.size);
        let may_be_unaligned = (address.value | address.shadow.unknown()) & (size - 1) != 0;
        let skews = may_be_unaligned && address.shadow.unknown() & 3 != 0;
        if skews || self.has_wait_states && !self.stays_in_area(&address) {
            self.reach(SiteKind::VariableTime, address, None);
        }
        address
    }

    /// A loose bound may pass the end of an area, so only one that spans the gap to another area counts.
    fn stays_in_area(&self, address: &Tracked) -> bool {
        let reach = address.reach();
        self.memory.areas_within(
            address.value.saturating_sub(reach.below),
            address.value.saturating_add(reach.above),
        ) == 1
    }

    /// The start and length of all bytes that an access could touch, unless they are more than `widest`.
    fn span(&self, address: &Tracked, place: Place, widest: u64) -> Option<(u32, u32)> {
        let reach = address.reach();
        let length = reach.width() + u64::from(place.size);
        (length <= widest).then(|| (address.value.wrapping_sub(reach.below), length as u32))
    }

    /// Buses and cells carry whole aligned words.
    #[inline]
    fn word_origins(&self, address: u32, size: u8) -> Origins {
        let first = Cell::origins_of(&self.memory.word(address));
        if address % 4 + u32::from(size) <= 4 {
            return first;
        }
        first | Cell::origins_of(&self.memory.word(address.wrapping_add(4)))
    }

    #[inline]
    fn cross(&mut self, bus: Component, data: Origins, beside: Origins) {
        self.touch(data, beside);
        self.drive(latch(bus), data | beside);
        self.drive(latch(Component::SharedBus), data | beside);
    }

    /// Puts the shadows of some bytes together.
    fn gather(&mut self, address: u32, size: u8, value: u32) -> Tracked {
        let mut cells = [Cell::default(); 4];
        if size == 4 && address.is_multiple_of(4) {
            cells = self.memory.word(address);
        } else {
            for (byte, cell) in (0..size).zip(&mut cells) {
                *cell = self.memory.get(address.wrapping_add(byte.into()));
            }
        }
        let mut word = Tracked {
            value,
            shadow: Cell::joined(&cells),
        };
        if !self.graph.wants(&word) {
            return word;
        }
        let node = cells[0].part.map(|(node, _)| node);
        let mut bytes = (0..).zip(&cells);
        word.shadow.node = if bytes.all(|(byte, cell)| cell.part == node.map(|node| (node, byte))) {
            node
        } else {
            self.join(&cells[..size.into()], value).shadow.node
        };
        word
    }

    /// Writes the same into the graph.
    fn join(&mut self, cells: &[Cell], value: u32) -> Tracked {
        let mut word = Tracked::constant(value);
        for (place, cell) in (0..).zip(cells) {
            let Some((node, byte)) = cell.part else {
                continue;
            };
            let mut stored = Tracked {
                value: (value >> (8 * place) & 0xff) << (8 * byte),
                shadow: cell.shadow(byte.into()),
            };
            stored.shadow.node = Some(node);
            let [from, to] = [byte.into(), place].map(Tracked::constant);
            let part = self.apply(Op::Byte, [stored, from, Tracked::default()]);
            word = match cells.len() {
                1 => part,
                _ => self.apply(Op::WithByte, [word, to, part]),
            };
        }
        word
    }
}
