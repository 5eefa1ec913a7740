//! What loads and stores do, and in which cycles, whatever their encoding.

use super::PC;
use crate::Component::{PortA, PortB};
use crate::Core;
use crate::decode::builder::Builder;
use crate::kernels::Op;
use crate::micro::{JumpKind, Micro, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Store(u8),
    Load(u8),
    LoadSigned(u8),
}

#[derive(Clone, Copy)]
pub enum Offset {
    Immediate(u32),
    /// Added before the access and written back.
    PreIndexed(u32),
    PostIndexed(u32),
    Register {
        index: u32,
        shift: u32,
    },
}

impl Offset {
    /// From the P, U and W bits of an encoding.
    pub fn indexed(amount: u32, before: bool, add: bool, write_back: bool) -> Option<Self> {
        let amount = if add { amount } else { amount.wrapping_neg() };
        match (before, write_back) {
            (true, false) => Some(Self::Immediate(amount)),
            (true, true) => Some(Self::PreIndexed(amount)),
            (false, true) => Some(Self::PostIndexed(amount)),
            (false, false) => None,
        }
    }
}

/// An address as a base and a constant, and the base register's next value.
pub struct Address {
    pub base: Value,
    pub offset: u32,
    update: Option<(u32, Value)>,
}

impl Builder {
    /// Puts the parts of an address on the ports. The program counter counts as word-aligned.
    pub(super) fn form_address(&mut self, register: u32, offset: Offset) -> Address {
        let base = if register == PC {
            self.aligned_pc().into()
        } else {
            self.address_register(register)
        };
        self.drive(PortA, base);
        let (base, offset, step) = match offset {
            Offset::Immediate(amount) => (base, amount, None),
            Offset::PreIndexed(amount) => (base, amount, Some(amount)),
            Offset::PostIndexed(amount) => (base, 0, Some(amount)),
            Offset::Register { index, shift } => {
                let mut index = self.address_register(index);
                self.drive(PortB, index);
                if shift != 0 {
                    index = self.op(Op::ShiftLeft, index, shift);
                }
                (self.op(Op::Add, base, index), 0, None)
            }
        };
        Address {
            base,
            offset,
            update: step.map(|step| (register, self.op(Op::Add, base, step))),
        }
    }

    pub(super) fn aligned_pc(&self) -> u32 {
        self.address.wrapping_add(4) & !3
    }

    pub(super) fn update_base(&mut self, address: &Address) {
        if let Some((register, value)) = address.update {
            self.write_back(register, value);
        }
    }

    /// The cycle before the data moves. An M3 or M4 does without it if `buffered`, and after a load if `single`.
    pub(super) fn address_phase(&mut self, single: bool, buffered: bool) {
        match self.core {
            Core::CortexM0 => self.tick(1),
            Core::CortexA9 => {}
            _ => self.push(Micro::AddressPhase {
                cycles: u8::from(!buffered),
                hides_behind_load: single,
            }),
        }
    }

    pub(super) fn transfer(
        &mut self,
        transfer: Transfer,
        register: u32,
        base: u32,
        offset: Offset,
    ) {
        let address = self.form_address(base, offset);
        let (Transfer::Store(size) | Transfer::Load(size) | Transfer::LoadSigned(size)) = transfer;
        let place = self.place(address.base, address.offset, size);
        if let Transfer::Store(_) = transfer {
            self.address_phase(true, !matches!(offset, Offset::Register { .. }));
            self.store(place, self.register(register));
            return self.update_base(&address);
        }
        self.address_phase(register != PC, false);
        let value = self.load(place, matches!(transfer, Transfer::LoadSigned(_)));
        self.update_base(&address);
        if register == PC {
            return self.jump_to_loaded(value);
        }
        self.write(register, value);
        self.mark_single_load();
    }

    /// Moves registers to or from consecutive words, one per cycle.
    pub(super) fn transfer_words(
        &mut self,
        load: bool,
        registers: &[u32],
        base: u32,
        offset: Offset,
    ) {
        let mut address = self.form_address(base, offset);
        if load && registers.contains(&base) {
            address.base = self.snapshot(address.base);
        }
        self.address_phase(false, false);
        // A push moves the stack pointer first, so that an overflow is reported as one.
        let updates_first =
            !load && base == super::SP && !registers.contains(&base) && address.update.is_some();
        if updates_first {
            address.base = self.snapshot(address.base);
            self.update_base(&address);
        }
        let mut target = None;
        for (index, &register) in (0..).zip(registers) {
            self.tick(u8::from(index > 0));
            let place = self.aligned_place(address.base, address.offset.wrapping_add(4 * index), 4);
            if !load {
                self.store(place, self.register(register));
                continue;
            }
            let value = self.load(place, false);
            if register == PC {
                target = Some(value);
            } else {
                self.write(register, value);
            }
        }
        if !updates_first {
            self.update_base(&address);
        }
        if let Some(target) = target {
            self.jump_to_loaded(target);
        }
    }

    /// LDM, STM, PUSH and POP, with one bit of `list` for each register.
    pub(super) fn transfer_list(
        &mut self,
        load: bool,
        list: u32,
        base: u32,
        downwards: bool,
        write_back: bool,
    ) -> Option<()> {
        let registers: Vec<u32> = (0..16)
            .filter(|register| list >> register & 1 == 1)
            .collect();
        crate::decode::only_if(!registers.is_empty())?;
        self.transfer_words(
            load,
            &registers,
            base,
            block_offset(registers.len() as u32, downwards, write_back),
        );
        Some(())
    }

    fn jump_to_loaded(&mut self, target: Value) {
        let refill = if self.core == Core::CortexM0 {
            3
        } else {
            self.refill(target)
        };
        self.jump(target, JumpKind::Plain, refill, true);
    }
}

/// The offset of a block of words that lies above its base register, or just below it.
pub fn block_offset(words: u32, downwards: bool, write_back: bool) -> Offset {
    Offset::indexed(4 * words, downwards, !downwards, write_back).unwrap_or(Offset::Immediate(0))
}
