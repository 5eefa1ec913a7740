//! Bindings of the `leakbench-netlist` crate.

use std::num::NonZero;

use leakbench_netlist as netlist;
use netlist::{Channel, Circuit, FlipFlop, Gate, Job, Net, Op, Ports, Recording, Stream};
use numpy::{
    IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

type Rows<'py> = PyReadonlyArray2<'py, u8>;
type Words<'py> = PyReadonlyArray1<'py, u32>;
type ChannelNets = (Vec<Net>, Net, Net);

#[pyclass(frozen, module = "leakbench._engine.netlist")]
struct Simulator(netlist::Simulator);

#[pymethods]
impl Simulator {
    #[new]
    fn new(
        inputs: usize,
        flip_flops: Vec<[u32; 6]>,
        gates: Vec<[u32; 4]>,
        weights: Vec<u32>,
        reset: (Net, bool),
        channels: [ChannelNets; 4],
        last: Net,
    ) -> PyResult<Self> {
        let [pdi, sdi, rdi, output] =
            channels.map(|(data, valid, ready)| Channel { data, valid, ready });
        let circuit = Circuit {
            inputs,
            flip_flops: flip_flops.into_iter().map(flip_flop).collect(),
            gates: gates.into_iter().map(gate).collect::<PyResult<_>>()?,
            weights,
            ports: Ports {
                reset: reset.0,
                reset_level: reset.1,
                pdi,
                sdi,
                rdi,
                output,
                last,
            },
        };
        netlist::Simulator::new(circuit)
            .map(Self)
            .map_err(python_error)
    }

    #[allow(clippy::too_many_arguments)] // they are keywords in Python
    #[pyo3(signature = (
        pdi, sdi, output_words, *, stop_at_last, patience, mask_seeds=None, stall_seeds=None,
        rdi_period=NonZero::<u32>::MIN, noise_seeds=None, glitches=false,
        noise=0.0, scale=1.0, attributed_cycles=Vec::new(), labels=Vec::new(),
        probes=Vec::new(), activity=false, cpu_path=None, tapes=None,
    ))]
    fn run<'py>(
        &self,
        py: Python<'py>,
        pdi: (Rows<'py>, Words<'py>),
        sdi: (Rows<'py>, Words<'py>),
        output_words: Words<'py>,
        stop_at_last: bool,
        patience: u32,
        mask_seeds: Option<Rows<'py>>,
        stall_seeds: Option<Rows<'py>>,
        rdi_period: NonZero<u32>,
        noise_seeds: Option<Rows<'py>>,
        glitches: bool,
        noise: f32,
        scale: f32,
        attributed_cycles: Vec<u32>,
        labels: Vec<u8>,
        probes: Vec<Net>,
        activity: bool,
        cpu_path: Option<&str>,
        tapes: Option<bool>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let recording = |seeds| Recording {
            glitches,
            noise,
            scale,
            seeds,
            attributed_cycles: &attributed_cycles,
            labels: &labels,
        };
        let job = Job {
            pdi: stream(&pdi)?,
            sdi: stream(&sdi)?,
            output_words: output_words.as_slice()?,
            stop_at_last,
            mask_seeds: mask_seeds.as_ref().map(row_major).transpose()?,
            stall_seeds: stall_seeds.as_ref().map(row_major).transpose()?,
            rdi_period,
            patience,
            recording: noise_seeds
                .as_ref()
                .map(row_major)
                .transpose()?
                .map(recording),
            probes: &probes,
            activity,
        };
        let path = crate::cpu_path(cpu_path)?;
        let results = py
            .detach(|| self.0.run(&job, path, tapes))
            .map_err(python_error)?;

        let (operations, cycles) = (results.progress.len(), results.cycles);
        let recorded = job.recording.map_or(0, |_| cycles);
        let progress = results
            .progress
            .iter()
            .flat_map(|row| [row.cycles, row.pdi_words, row.sdi_words, row.output_words]);
        let moments: Vec<u64> = results
            .moments
            .iter()
            .flat_map(|nets| nets.as_flattened().as_flattened())
            .copied()
            .collect();
        let moments_shape = [results.moments.len(), self.0.nets(), 2, netlist::MOMENTS];
        let arrays = PyDict::new(py);
        arrays.set_item(
            "output",
            results
                .output
                .into_pyarray(py)
                .reshape([operations, results.output_bytes])?,
        )?;
        arrays.set_item(
            "progress",
            progress
                .collect::<Vec<_>>()
                .into_pyarray(py)
                .reshape([operations, 4])?,
        )?;
        arrays.set_item(
            "samples",
            results
                .samples
                .into_pyarray(py)
                .reshape([recorded, operations])?,
        )?;
        arrays.set_item(
            "probed",
            results
                .probed
                .into_pyarray(py)
                .reshape([cycles, probes.len(), operations])?,
        )?;
        let watched = if activity { self.0.nets() } else { 0 };
        arrays.set_item(
            "active",
            results
                .active
                .into_pyarray(py)
                .reshape([operations, watched])?,
        )?;
        arrays.set_item("moments", moments.into_pyarray(py).reshape(moments_shape)?)?;
        arrays.set_item("taped", results.taped)?;
        Ok(arrays)
    }
}

pub fn flip_flop([data, enable, reset, value, initial, falling]: [u32; 6]) -> FlipFlop {
    FlipFlop {
        data,
        enable,
        reset,
        reset_value: value != 0,
        initial: initial != 0,
        falling: falling != 0,
    }
}

pub fn gate([op, a, b, c]: [u32; 4]) -> PyResult<Gate> {
    let op = *Op::GATES
        .get(op as usize)
        .ok_or_else(|| PyValueError::new_err("unknown gate"))?;
    Ok(Gate {
        op,
        inputs: [a, b, c],
    })
}

fn row_major<'a>(rows: &'a Rows<'_>) -> PyResult<&'a [u8]> {
    if !rows.is_c_contiguous() {
        return Err(PyValueError::new_err("byte rows must be C-contiguous"));
    }
    Ok(rows.as_slice()?)
}

fn stream<'a>((rows, words): &'a (Rows<'_>, Words<'_>)) -> PyResult<Stream<'a>> {
    Ok(Stream {
        bytes: row_major(rows)?,
        row_bytes: rows.shape()[1],
        words: words.as_slice()?,
    })
}

fn python_error(error: netlist::Error) -> PyErr {
    match error {
        netlist::Error::TooLarge(_) => PyOverflowError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("RESET_CYCLES", netlist::RESET_CYCLES)?;
    module.add_class::<Simulator>()
}
