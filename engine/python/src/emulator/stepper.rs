//! The single processor of a virtual board.

use leakbench_emulator as engine;
use leakbench_emulator::Pause;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyMapping;

use super::machine::Machine;
use super::{inputs, raise};

#[pyclass(module = "leakbench._engine.emulator")]
pub struct Stepper(engine::Stepper);

#[pymethods]
impl Stepper {
    #[new]
    fn new(machine: &Machine, start: u32, weights: &Bound<'_, PyMapping>) -> PyResult<Self> {
        engine::Stepper::new(&machine.machine, start, inputs::weights(weights)?)
            .map(Self)
            .map_err(raise)
    }

    fn run(&mut self, py: Python<'_>, cycles: u64) -> PyResult<(&'static str, u32, u8, u32)> {
        Ok(match py.detach(|| self.0.run(cycles)).map_err(raise)? {
            Pause::Read { address, size } => ("read", address, size, 0),
            Pause::Write {
                address,
                size,
                value,
            } => ("write", address, size, value),
            Pause::Limit => ("limit", 0, 0, 0),
        })
    }

    fn answer(&mut self, value: u32) -> PyResult<()> {
        self.0.answer(value).map_err(raise)
    }

    fn take_samples<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        self.0.take_samples().into_pyarray(py)
    }

    fn read(&self, address: u32, length: usize) -> PyResult<Vec<u8>> {
        self.0.read(address, length).map_err(raise)
    }

    fn write(&mut self, address: u32, data: &[u8]) -> PyResult<()> {
        self.0.write(address, data).map_err(raise)
    }

    #[getter]
    fn recording(&self) -> bool {
        self.0.recording()
    }

    #[setter]
    fn set_recording(&mut self, recording: bool) {
        self.0.set_recording(recording);
    }

    #[getter]
    fn wait_states(&self) -> u32 {
        self.0.wait_states()
    }

    #[setter]
    fn set_wait_states(&mut self, wait_states: u8) {
        self.0.set_wait_states(wait_states);
    }

    #[getter]
    fn cycles(&self) -> u64 {
        self.0.cycles()
    }

    #[getter]
    fn pc(&self) -> u32 {
        self.0.pc()
    }
}
