//! VLD1 to VLD4 and VST1 to VST4, at two words per cycle.

use super::super::{PC, SP};
use super::vectors::Vector;
use super::{Bits, Builder, only_if};
use crate::Core;
use crate::kernels::Op;
use crate::micro::{Place, Value};

/// Which bytes move, and how.
struct Layout {
    /// The doubleword registers, relative to the first.
    registers: Vec<u32>,
    /// For each byte of memory, the bytes of those registers that it loads; it stores the first.
    bytes: Vec<Vec<usize>>,
    /// The bytes in one access.
    size: usize,
    alignment: usize,
}

pub fn load_or_store(b: &mut Builder, code: u32) -> Option<()> {
    let (load, base, step) = (code.bit(21), code.field(19, 16), code.field(3, 0));
    only_if(b.core == Core::CortexA9 && base != PC)?;
    let layout = match (code.bit(23), code.field(11, 10)) {
        (false, _) => whole_registers(code)?,
        (true, 3) if load => all_elements(code)?,
        (true, _) => one_element(code)?,
    };
    let first = code.field(22, 22) << 4 | code.field(15, 12);
    let vectors: Option<Vec<_>> = layout
        .registers
        .iter()
        .map(|offset| Vector::doubles(b, first + offset, 1))
        .collect();
    let registers = Vector(vectors?.into_iter().flat_map(|vector| vector.0).collect());
    let address = b.first_operand(base);
    let place = |offset: usize| Place {
        alignment: if offset == 0 {
            layout.alignment as u8
        } else {
            1
        },
        ..b.place(address, offset as u32, layout.size as u8)
    };
    let places: Vec<_> = (0..layout.bytes.len())
        .step_by(layout.size)
        .map(place)
        .collect();
    if load {
        load_places(b, &layout, &registers, &places)
    } else {
        store_places(b, &layout, &registers, &places)
    }
    if step != PC {
        let step = if step == SP {
            (layout.bytes.len() as u32).into()
        } else {
            b.operand(step)
        };
        let next = b.op(Op::Add, address, step);
        // A cycle writes at most four words.
        b.tick(u8::from(load && registers.0.len().is_multiple_of(4)));
        b.write_back(base, next);
    }
    Some(())
}

fn pace(b: &mut Builder, access: usize) {
    b.tick(u8::from(access > 0 && access.is_multiple_of(2)));
}

fn load_places(b: &mut Builder, layout: &Layout, registers: &Vector, places: &[Place]) {
    let mut words = registers.values();
    let mut sources: Vec<usize> = (0..4 * words.len()).collect();
    for (access, (&place, bytes)) in places
        .iter()
        .zip(layout.bytes.chunks(layout.size))
        .enumerate()
    {
        pace(b, access);
        for (byte, targets) in bytes.iter().enumerate() {
            targets
                .iter()
                .for_each(|&target| sources[target] = 4 * words.len() + byte);
        }
        words.push(b.load(place, false));
    }
    let values = b.by_byte(&words, registers.0.len(), |byte| sources[byte]);
    let changed = (0..values.len())
        .filter(|&word| (0..4).any(|byte| sources[4 * word + byte] != 4 * word + byte));
    for (count, word) in changed.enumerate() {
        b.tick(u8::from(count == 4));
        b.write(registers.0[word], values[word]);
    }
}

fn store_places(b: &mut Builder, layout: &Layout, registers: &Vector, places: &[Place]) {
    for (access, (&place, bytes)) in places
        .iter()
        .zip(layout.bytes.chunks(layout.size))
        .enumerate()
    {
        pace(b, access);
        let value: Value =
            b.by_byte(&registers.values(), 1, |byte| bytes[byte % bytes.len()][0])[0];
        b.store(place, value);
    }
}

fn whole_registers(code: u32) -> Option<Layout> {
    let (size, align) = (1 << code.field(7, 6), code.field(5, 4));
    // Members of a structure, registers per member, the distance between members, and the largest `align`.
    let (members, count, distance, most) = match code.field(11, 8) {
        0b0111 => (1, 1, 1, 1),
        0b1010 => (1, 2, 1, 2),
        0b0110 => (1, 3, 1, 1),
        0b0010 => (1, 4, 1, 3),
        0b0011 => (2, 2, 2, 3),
        kind @ (0b1000 | 0b1001) => (2, 1, 1 + kind % 2, 2),
        kind @ (0b0100 | 0b0101) => (3, 1, 1 + kind % 2, 1),
        kind @ (0b0000 | 0b0001) => (4, 1, 1 + kind % 2, 3),
        _ => return None,
    };
    only_if(align <= most && (size < 8 || members == 1))?;
    let registers = (0..count)
        .flat_map(|register| (0..members as u32).map(move |member| register + member * distance));
    let byte = |offset: usize| {
        let (block, element) = (offset / (8 * members), offset % (8 * members) / size);
        vec![8 * (block * members + element % members) + element / members * size + offset % size]
    };
    let bytes = (0..8 * members * count as usize).map(byte).collect();
    Some(Layout {
        registers: registers.collect(),
        bytes,
        size: 4,
        alignment: if align == 0 { 1 } else { 4 << align },
    })
}

fn one_element(code: u32) -> Option<Layout> {
    let (exponent, members, bits) = (
        code.field(11, 10),
        code.field(9, 8) as usize + 1,
        code.field(7, 4),
    );
    only_if(exponent < 3)?;
    let (size, index) = (1 << exponent, (bits >> (exponent + 1)) as usize);
    let spaced = exponent > 0 && bits.bit(exponent);
    let alignment = match (members, size, bits & if size == 4 { 3 } else { 1 }) {
        (1, ..) if spaced => return None,
        (_, _, 0) => 1,
        (1, 2, 1) | (1, 4, 3) | (2, _, 1) | (4, 1 | 2, 1) | (4, 4, 2) => members * size,
        (4, 4, 1) => 8,
        _ => return None,
    };
    let bytes = (0..members * size)
        .map(|offset| vec![offset / size * 8 + index * size + offset % size])
        .collect();
    Some(Layout {
        registers: spread(members, spaced),
        bytes,
        size,
        alignment,
    })
}

fn all_elements(code: u32) -> Option<Layout> {
    let (exponent, members, doubled) =
        (code.field(7, 6), code.field(9, 8) as usize + 1, code.bit(5));
    let size = 1 << exponent.min(2);
    let alignment = match (members, exponent, code.bit(4)) {
        (4, 3, true) => 16,
        (_, 3, _) | (1, 0, true) | (3, _, true) => return None,
        (_, _, false) => 1,
        _ => (members * size).min(8),
    };
    // For VLD1, the bit that spaces the members asks for a second register instead.
    let (registers, filled) = if members == 1 && doubled {
        (vec![0, 1], 16)
    } else {
        (spread(members, doubled), 8)
    };
    let targets = |offset: usize| {
        (offset % size..filled)
            .step_by(size)
            .map(|byte| offset / size * 8 + byte)
            .collect()
    };
    Some(Layout {
        registers,
        bytes: (0..members * size).map(targets).collect(),
        size,
        alignment,
    })
}

fn spread(members: usize, spaced: bool) -> Vec<u32> {
    (0..members as u32)
        .map(|member| member << u32::from(spaced))
        .collect()
}
