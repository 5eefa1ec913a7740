//! The classes that describe a machine and a run.

use std::sync::Arc;

use leakbench_emulator as engine;
use leakbench_emulator::{Bytes, Limits, RegionKind, Step, Weights, Words};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping};

use super::raise;

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Region(pub engine::Region);

#[pymethods]
impl Region {
    #[new]
    #[pyo3(signature = (start, size, kind = "ram", data = &[][..]))]
    fn new(start: u32, size: u32, kind: &str, data: &[u8]) -> PyResult<Self> {
        let kind = match kind {
            "flash" => RegionKind::Flash,
            "ram" => RegionKind::Ram,
            "device" => RegionKind::Device,
            "random" => RegionKind::Random,
            _ => {
                return Err(PyValueError::new_err(format!(
                    "a region is flash, ram, device or random, not '{kind}'"
                )));
            }
        };
        Ok(Self(engine::Region {
            start,
            size,
            kind,
            data: data.to_vec(),
        }))
    }
}

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Write(Step);

#[pymethods]
impl Write {
    #[new]
    fn new(address: u32, data: &Bound<'_, PyAny>) -> PyResult<Self> {
        let data = if let Ok(bytes) = data.cast::<PyBytes>() {
            Bytes::Shared(bytes.as_bytes().to_vec())
        } else {
            let array: PyReadonlyArray2<u8> = data
                .extract()
                .map_err(|_| PyValueError::new_err("data must be bytes or a 2-D array of uint8"))?;
            let rows = array.as_array();
            let bytes = rows
                .as_slice()
                .map_or_else(|| rows.iter().copied().collect(), <[u8]>::to_vec);
            Bytes::PerLane {
                lanes: rows.nrows(),
                bytes,
            }
        };
        Ok(Self(Step::Write { address, data }))
    }
}

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Read(Step);

#[pymethods]
impl Read {
    #[new]
    fn new(address: u32, length: usize) -> Self {
        Self(Step::Read { address, length })
    }
}

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Call(Step);

#[pymethods]
impl Call {
    #[new]
    #[pyo3(signature = (
        address, stack_pointer, arguments = Vec::new(), *, record = false, start_at = None, stop_at = None,
        registers = None, stack_limit = 0, guards = Vec::new(), write_guards = Vec::new(),
        instruction_limit = 50_000_000, seeds = None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        address: u32,
        stack_pointer: u32,
        arguments: Vec<Bound<'_, PyAny>>,
        record: bool,
        start_at: Option<u32>,
        stop_at: Option<u32>,
        registers: Option<Bound<'_, PyMapping>>,
        stack_limit: u32,
        guards: Vec<(u64, u64)>,
        write_guards: Vec<(u64, u64)>,
        instruction_limit: u64,
        seeds: Option<PyReadonlyArray1<u64>>,
    ) -> PyResult<Self> {
        let ranges =
            |pairs: Vec<(u64, u64)>| pairs.into_iter().map(|(start, stop)| start..stop).collect();
        let limits = Limits {
            stack: stack_limit,
            guards: ranges(guards),
            write_guards: ranges(write_guards),
            instructions: instruction_limit,
        };
        let registers: Vec<(usize, Bound<'_, PyAny>)> = match registers {
            Some(mapping) => mapping.items()?.extract()?,
            None => Vec::new(),
        };
        Ok(Self(Step::Call(engine::Call {
            address,
            stack_pointer,
            arguments: arguments.iter().map(words).collect::<PyResult<_>>()?,
            registers: registers
                .iter()
                .map(|(number, value)| Ok((*number, words(value)?)))
                .collect::<PyResult<_>>()?,
            record,
            start_at,
            stop_at,
            limits: Arc::new(limits),
            seeds: seeds.map_or_else(Arc::default, |seeds| seeds.as_array().to_vec().into()),
        })))
    }
}

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Recording(pub engine::Recording);

#[pymethods]
impl Recording {
    #[new]
    #[pyo3(signature = (weights, *, noise = 0.0, seed = 0, indices = None, window = None, padded = false))]
    fn new(
        weights: &Bound<'_, PyMapping>,
        noise: f64,
        seed: u64,
        indices: Option<PyReadonlyArray1<u64>>,
        window: Option<(u64, u64)>,
        padded: bool,
    ) -> PyResult<Self> {
        let mut recording =
            engine::Recording::new(self::weights(weights)?, noise).map_err(raise)?;
        recording.seed = seed;
        recording.indices = indices.map(|indices| indices.as_array().to_vec());
        if let Some((start, stop)) = window {
            (recording.window, recording.padded) = (start..stop, padded);
        }

        Ok(Self(recording))
    }

    #[getter]
    fn scale(&self) -> f64 {
        self.0.scale()
    }
}

pub fn weights(mapping: &Bound<'_, PyMapping>) -> PyResult<Weights> {
    let named: Vec<(String, f64)> = mapping.items()?.extract()?;
    Weights::new(named.iter().map(|(name, weight)| (name.as_str(), *weight))).map_err(raise)
}

pub fn steps(objects: &[Bound<'_, PyAny>]) -> PyResult<Vec<Step>> {
    let step = |object: &Bound<'_, PyAny>| {
        (object.cast::<Write>().map(|write| write.get().0.clone()))
            .or_else(|_| object.cast::<Call>().map(|call| call.get().0.clone()))
            .or_else(|_| object.cast::<Read>().map(|read| read.get().0.clone()))
            .map_err(|_| PyTypeError::new_err("a step is a Write, a Call or a Read"))
    };
    objects.iter().map(step).collect()
}

fn words(value: &Bound<'_, PyAny>) -> PyResult<Words> {
    if let Ok(array) = value.extract::<PyReadonlyArray1<u32>>() {
        return Ok(Words::PerLane(array.as_array().to_vec()));
    }
    let word = value.extract::<u32>();
    word.map(Words::Shared)
        .map_err(|_| PyValueError::new_err("a word is 0 to 2**32 - 1, or a 1-D array of uint32"))
}
