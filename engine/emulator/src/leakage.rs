//! The components of the leakage model, and their weights.

use crate::Error;
use crate::error::require;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Component {
    PortA,
    PortB,
    ResultBus,
    RegisterOverwrite,
    StoreBus,
    LoadBus,
    MemoryCell,
    Value,
    SharedBus,
    Shifter,
}

impl Component {
    pub const COUNT: usize = 10;
    /// In the order of the variants.
    pub const NAMES: [&str; Self::COUNT] = [
        "port_a",
        "port_b",
        "result_bus",
        "register_overwrite",
        "store_bus",
        "load_bus",
        "memory_cell",
        "value",
        "shared_bus",
        "shifter",
    ];
}

/// Weights as whole multiples of one unit, so that a noise-free sample is exact.
#[derive(Clone, Copy, Debug)]
pub struct Weights {
    pub(crate) multiples: [u32; Component::COUNT],
    pub(crate) unit: f64,
}

/// No instruction changes more of one component in a cycle than a 128-bit register holds.
const MOST_BITS_PER_CYCLE: u32 = 128;

impl Weights {
    pub fn new<'a>(named: impl IntoIterator<Item = (&'a str, f64)>) -> Result<Self, Error> {
        let mut hundredths = [0; Component::COUNT];
        for (name, weight) in named {
            let index = Component::NAMES
                .iter()
                .position(|known| *known == name)
                .ok_or_else(|| {
                    let known = Component::NAMES.join(", ");
                    Error::Invalid(format!(
                        "the leakage model has no component '{name}'; choose from {known}"
                    ))
                })?;
            let scaled = weight * 100.0;
            require!(
                weight == 0.0
                    || (1.0..=10_000.0).contains(&scaled.round())
                        && (scaled - scaled.round()).abs() < 1e-6,
                "the weight of {name} is {weight}; use a multiple of 0.01 from 0 to 100"
            );
            hundredths[index] = scaled.round() as u32;
        }
        let unit = hundredths.into_iter().fold(0, common_divisor).max(1);
        Ok(Self {
            multiples: hundredths.map(|weight| weight / unit),
            unit: f64::from(unit) / 100.0,
        })
    }

    /// The largest possible sample, in units.
    pub(crate) fn ceiling(&self) -> u32 {
        MOST_BITS_PER_CYCLE * self.multiples.iter().sum::<u32>()
    }
}

fn common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
