//! Running lanes, and their results as NumPy arrays.

use std::sync::atomic::{AtomicU64, Ordering};

use leakbench_emulator as engine;
use leakbench_emulator::{Component, Core, Step};
use numpy::npyffi::NPY_ORDER;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::bits::{Readings, Tally};
use super::buffers::Buffers;
use super::inputs::{self, Recording, Region};
use super::raise;

#[pyclass(frozen, get_all, module = "leakbench._engine.emulator")]
pub struct CallResult {
    value: Py<PyArray1<u32>>,
    registers: Py<PyArray2<u32>>,
    cycles: Py<PyArray1<i64>>,
    instructions: Py<PyArray1<i64>>,
    lowest_stack_pointer: Py<PyArray1<u32>>,
    random_reads: Py<PyArray1<u32>>,
    events: Option<(u64, u64, u64, u64, u64)>,
}

#[pyclass(frozen, get_all, module = "leakbench._engine.emulator")]
pub struct Run {
    calls: Vec<Py<CallResult>>,
    reads: Vec<Py<PyArray2<u8>>>,
    lengths: Py<PyArray1<i64>>,
    samples: Option<Py<PyArray2<i16>>>,
}

impl Run {
    fn new(py: Python<'_>, run: engine::Run, samples: Option<Py<PyArray2<i16>>>) -> PyResult<Self> {
        let lanes = run.lengths.len();
        let call = |call: engine::CallResult| {
            let result = CallResult {
                value: call.value.into_pyarray(py).unbind(),
                registers: by_lane(py, call.registers, lanes)?,
                cycles: call.cycles.into_pyarray(py).unbind(),
                instructions: call.instructions.into_pyarray(py).unbind(),
                lowest_stack_pointer: call.lowest_stack_pointer.into_pyarray(py).unbind(),
                events: call.activity.first().map(|counted| {
                    (
                        counted.multiplies,
                        counted.jumps,
                        counted.ram_reads,
                        counted.writes,
                        counted.flash_reads,
                    )
                }),
                random_reads: call.random_reads.into_pyarray(py).unbind(),
            };
            Py::new(py, result)
        };
        Ok(Self {
            calls: run.calls.into_iter().map(call).collect::<PyResult<_>>()?,
            reads: run
                .reads
                .into_iter()
                .map(|bytes| by_lane(py, bytes, lanes))
                .collect::<PyResult<_>>()?,
            lengths: run.lengths.into_pyarray(py).unbind(),
            samples,
        })
    }
}

fn by_lane<T: numpy::Element>(
    py: Python<'_>,
    values: Vec<T>,
    lanes: usize,
) -> PyResult<Py<PyArray2<T>>> {
    let columns = values.len() / lanes;
    Ok(values.into_pyarray(py).reshape([lanes, columns])?.unbind())
}

type Surveyed = (u32, u32, Vec<u32>);
type Finding = (&'static str, u32, usize);

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Machine {
    pub machine: engine::Machine,
    /// The length of the last traces, which the next usually share; 0 if unknown.
    last_length: AtomicU64,
    buffers: Buffers,
}

#[pymethods]
impl Machine {
    #[new]
    #[pyo3(signature = (core, regions, *, wait_states = 0, cpu_path = None, threads = None))]
    fn new(
        core: &str,
        regions: Vec<Bound<'_, Region>>,
        wait_states: u8,
        cpu_path: Option<&str>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let regions: Vec<_> = regions
            .iter()
            .map(|region| region.get().0.clone())
            .collect();
        let path = crate::cpu_path(cpu_path)?;
        let machine = Core::named(core)
            .and_then(|core| engine::Machine::new(core, &regions, wait_states, path, threads));
        Ok(Self {
            machine: machine.map_err(raise)?,
            last_length: AtomicU64::new(0),
            buffers: Buffers::default(),
        })
    }

    #[pyo3(signature = (lanes, steps, recording = None))]
    fn run(
        &self,
        py: Python<'_>,
        lanes: usize,
        steps: Vec<Bound<'_, PyAny>>,
        recording: Option<&Recording>,
    ) -> PyResult<Run> {
        let steps = inputs::steps(&steps)?;
        match recording {
            Some(recording) => self.record(py, lanes, &steps, &recording.0),
            None => Run::new(
                py,
                py.detach(|| self.machine.run(lanes, &steps))
                    .map_err(raise)?,
                None,
            ),
        }
    }

    fn timeline<'py>(
        &self,
        py: Python<'py>,
        lanes: usize,
        steps: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyArray1<i64>>, Bound<'py, PyDict>)> {
        let steps = inputs::steps(&steps)?;
        let timeline = py
            .detach(|| self.machine.timeline(lanes, &steps))
            .map_err(raise)?;
        let earlier = PyDict::new(py);
        for (name, writers) in Component::NAMES.into_iter().zip(timeline.earlier) {
            earlier.set_item(name, writers.into_pyarray(py))?;
        }
        Ok((timeline.addresses.into_pyarray(py), earlier))
    }

    fn components<'py>(
        &self,
        py: Python<'py>,
        lanes: usize,
        steps: Vec<Bound<'py, PyAny>>,
        samples: Vec<u64>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let steps = inputs::steps(&steps)?;
        let counts = py
            .detach(|| self.machine.components(lanes, &steps, &samples))
            .map_err(raise)?;
        let counts = counts
            .into_pyarray(py)
            .reshape([Component::COUNT, lanes, samples.len()])?;
        let by_name = PyDict::new(py);
        for (index, name) in Component::NAMES.into_iter().enumerate() {
            by_name.set_item(name, counts.get_item(index)?)?;
        }
        Ok(by_name)
    }

    fn tally(
        &self,
        py: Python<'_>,
        lanes: usize,
        steps: Vec<Bound<'_, PyAny>>,
        tally: &mut Tally,
    ) -> PyResult<Run> {
        let steps = inputs::steps(&steps)?;
        let run = py.detach(|| self.machine.tally(lanes, &steps, &mut tally.0));
        Run::new(py, run.map_err(raise)?, None)
    }

    #[pyo3(signature = (lanes, steps, names, capture_at = None))]
    fn read_events(
        &self,
        py: Python<'_>,
        lanes: usize,
        steps: Vec<Bound<'_, PyAny>>,
        names: Vec<u64>,
        capture_at: Option<u32>,
    ) -> PyResult<(Run, Readings)> {
        let steps = inputs::steps(&steps)?;
        let (run, readings) = py
            .detach(|| self.machine.read_events(lanes, &steps, &names, capture_at))
            .map_err(raise)?;
        Ok((Run::new(py, run, None)?, Readings::new(py, readings)?))
    }

    fn survey(
        &self,
        py: Python<'_>,
        lanes: usize,
        steps: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<(Run, Vec<Surveyed>)> {
        let steps = inputs::steps(&steps)?;
        let (run, survey) = py
            .detach(|| self.machine.survey(lanes, &steps))
            .map_err(raise)?;
        let rows = survey
            .into_iter()
            .map(|(address, known)| (address, known.registers, known.stack));
        Ok((Run::new(py, run, None)?, rows.collect()))
    }

    fn audit(
        &self,
        py: Python<'_>,
        lanes: usize,
        steps: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<(Run, Vec<Finding>)> {
        let steps = inputs::steps(&steps)?;
        let (run, dependences) = py
            .detach(|| self.machine.audit(lanes, &steps))
            .map_err(raise)?;
        let findings = dependences
            .iter()
            .map(|found| (found.kind.name(), found.address, found.count));
        Ok((Run::new(py, run, None)?, findings.collect()))
    }
}

impl Machine {
    /// The array must exist before the run, so its length is guessed, and a wrong guess costs a second run.
    fn record(
        &self,
        py: Python<'_>,
        lanes: usize,
        steps: &[Step],
        recording: &engine::Recording,
    ) -> PyResult<Run> {
        let mut length = match self.last_length.load(Ordering::Relaxed) {
            0 => py
                .detach(|| self.machine.first_length(lanes, steps))
                .map_err(raise)?,
            known => known,
        };
        loop {
            let kept = recording.kept(length);
            let shape = [lanes, (kept.end - kept.start) as usize];
            let samples = self.buffers.take(py, shape[0].saturating_mul(shape[1]))?;
            let mut writable = samples.readwrite();
            let buffer = writable.as_slice_mut()?;
            let run = py
                .detach(|| self.machine.record(lanes, steps, recording, length, buffer))
                .map_err(raise)?;
            drop(writable);
            match run.common_length().or(recording.padded.then_some(length)) {
                Some(actual) if recording.kept(actual) != kept => length = actual,
                actual => {
                    self.last_length
                        .store(actual.unwrap_or(0), Ordering::Relaxed);

                    let samples = samples
                        .reshape_with_order(shape, NPY_ORDER::NPY_FORTRANORDER)?
                        .unbind();
                    return Run::new(py, run, actual.map(|_| samples));
                }
            }
        }
    }
}
