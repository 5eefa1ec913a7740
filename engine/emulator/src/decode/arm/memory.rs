//! The wide encodings of loads and stores.

use super::transfer::{Offset, Transfer};
use super::{Bits, Builder, PC, SP, only_if};
use crate::decode::builder::ZERO;
use crate::kernels::Op;
use crate::micro::{JumpKind, Value, slot};

pub fn single(b: &mut Builder, code: u32) -> Option<()> {
    let (base, register) = (code.field(19, 16), code.field(15, 12));
    let size = 1 << code.field(22, 21);
    let transfer = match (code.bit(20), code.bit(24), size) {
        (false, false, 1 | 2 | 4) if base != PC && register != PC => Transfer::Store(size),
        (true, false, 1 | 2 | 4) => Transfer::Load(size),
        (true, true, 1 | 2) => Transfer::LoadSigned(size),
        _ => return None,
    };
    let offset = if base == PC || code.bit(23) {
        Offset::indexed(code.field(11, 0), true, code.bit(23), false)?
    } else if code.bit(11) {
        let unprivileged = code.field(10, 8) == 0b110;
        only_if(!(code.bit(8) && base == register || unprivileged && register == PC))?;
        Offset::indexed(code.field(7, 0), code.bit(10), code.bit(9), code.bit(8))?
    } else {
        only_if(code.field(10, 6) == 0)?;
        Offset::Register {
            index: code.field(3, 0),
            shift: code.field(5, 4),
        }
    };
    if register == PC && size != 4 {
        preload(b, base, offset)
    } else {
        b.transfer(transfer, register, base, offset);
        Some(())
    }
}

/// A preload moves no data, but where there is a cache its address decides what later accesses cost.
fn preload(b: &mut Builder, base: u32, offset: Offset) -> Option<()> {
    only_if(matches!(
        offset,
        Offset::Immediate(_) | Offset::Register { .. }
    ))?;
    let address = b.form_address(base, offset);
    if !b.core.is_cortex_m() {
        b.variable_delay(ZERO, &[address.base]);
    }
    Some(())
}

pub fn multiple(b: &mut Builder, code: u32) -> Option<()> {
    let (load, write_back, base, list) = (
        code.bit(20),
        code.bit(21),
        code.field(19, 16),
        code.field(15, 0),
    );
    only_if(
        code.bit(24) != code.bit(23) && base != PC && !list.bit(SP) && (load || !list.bit(PC)),
    )?;
    only_if(!(write_back && list.bit(base)))?;
    b.transfer_list(load, list, base, code.bit(24), write_back)
}

pub fn dual_or_exclusive(b: &mut Builder, code: u32) -> Option<()> {
    let (load, base, first, second) = (
        code.bit(20),
        code.field(19, 16),
        code.field(15, 12),
        code.field(11, 8),
    );
    let amount = 4 * code.field(7, 0);
    if let Some(offset) = Offset::indexed(amount, code.bit(24), code.bit(23), code.bit(21)) {
        only_if(first != PC && second != PC && !(code.bit(21) && [first, second].contains(&base)))?;
        b.transfer_words(load, &[first, second], base, offset);
        return Some(());
    }
    let (size, amount, status) = match (code.bit(23), code.field(7, 4)) {
        (false, _) => (4, amount, second),
        (true, shift @ (0 | 1)) if load => return table_branch(b, base, code.field(3, 0), shift),
        (true, kind @ (4 | 5)) => (kind as u8 - 3, 0, code.field(3, 0)),
        _ => return None,
    };
    only_if(base != PC && first != PC)?;
    let address = b.form_address(base, Offset::Immediate(amount));
    let place = b.aligned_place(address.base, address.offset, size);
    b.address_phase(false, false);
    if load {
        let value = b.load(place, false);
        b.set(slot::MONITOR, u32::MAX.into());
        b.write(first, value);
    } else {
        only_if(status != base && status != first)?;
        let held = b.snapshot(Value::Row(slot::MONITOR));
        let failed = b.op(Op::Add, held, 1);
        b.set(slot::MONITOR, ZERO);
        b.write(status, failed);
        b.continue_if(held, true);
        b.store(place, b.register(first));
    }
    Some(())
}

fn table_branch(b: &mut Builder, base: u32, index: u32, shift: u32) -> Option<()> {
    let (base, index) = (b.address_register(base), b.address_register(index));
    b.ports(base, index);
    let scaled = b.op(Op::ShiftLeft, index, shift);
    let address = b.op(Op::Add, scaled, base);
    b.address_phase(false, false);
    let entry = b.load(b.place(address, 0, 1 << shift), false);
    let distance = b.op(Op::ShiftLeft, entry, 1);
    let target = b.op(Op::Add, distance, b.next_address());
    b.jump(target, JumpKind::Plain, b.refill(target), false);
    Some(())
}
