//! What the probe on each bit returns, as NumPy arrays.

use std::collections::HashMap;

use leakbench_emulator as engine;
use leakbench_emulator::{Component, Event};
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::raise;

#[pyclass(module = "leakbench._engine.emulator")]
pub struct Tally(pub engine::Tally);

type Column<T> = Py<PyArray1<T>>;
type Table<T> = Py<PyArray2<T>>;

#[pymethods]
impl Tally {
    #[new]
    #[pyo3(signature = (components, part = 0, parts = 1, recycled = None))]
    fn new(
        components: Vec<String>,
        part: u64,
        parts: u64,
        recycled: Option<&mut Self>,
    ) -> PyResult<Self> {
        let components: Result<Vec<_>, _> = components
            .iter()
            .map(|name| Component::named(name))
            .collect();
        let choice = components
            .and_then(|components| engine::Choice::new(&components, part, parts))
            .map_err(raise)?;
        Ok(Self(recycled.map_or_else(
            || engine::Tally::new(choice),
            |old| old.0.recycled(choice),
        )))
    }

    fn __len__(&self) -> usize {
        self.0.events().len()
    }

    #[getter]
    fn lanes(&self) -> u64 {
        self.0.lanes()
    }

    fn chains(&self) -> HashMap<u64, &[u32]> {
        self.0.chains().collect()
    }

    fn counts(&self, py: Python<'_>) -> PyResult<(Events, Column<u32>, Table<u32>)> {
        let sums: Vec<_> = (0..self.__len__())
            .map(|event| self.0.sums(event))
            .collect();
        let ones = sums.iter().flat_map(|sums| sums.ones()).collect();
        Ok((
            Events::new(py, self.0.events()),
            column(py, &sums, |sums| sums.lanes),
            table(py, ones, [sums.len(), 32])?,
        ))
    }

    fn contrast(
        &self,
        py: Python<'_>,
        other: &mut Self,
        threshold: f64,
    ) -> (Events, Column<f64>, Column<f64>) {
        let suspects = py.detach(|| self.0.contrast(&mut other.0, threshold));
        let events: Vec<_> = suspects.iter().map(|suspect| suspect.event).collect();
        (
            Events::new(py, &events),
            column(py, &suspects, |suspect| suspect.first_order),
            column(py, &suspects, |suspect| suspect.spread),
        )
    }
}

#[pyclass(frozen, get_all, module = "leakbench._engine.emulator")]
pub struct Events {
    name: Column<u64>,
    component: Column<u8>,
    address: Column<i64>,
    earlier: Column<i64>,
    sample: Column<i64>,
    context: Column<u64>,
}

impl Events {
    fn new(py: Python<'_>, events: &[Event]) -> Self {
        Self {
            name: column(py, events, |event| event.name),
            component: column(py, events, |event| event.component as u8),
            address: column(py, events, |event| event.address.into()),
            earlier: column(py, events, |event| event.earlier.map_or(-1, i64::from)),
            sample: column(py, events, |event| event.sample as i64),
            context: column(py, events, |event| event.context),
        }
    }
}

#[pyclass(frozen, get_all, module = "leakbench._engine.emulator")]
pub struct Readings {
    leaked: Table<u32>,
    held: Table<u32>,
    reached: Table<bool>,
    captured: Vec<Py<PyBytes>>,
}

impl Readings {
    pub fn new(py: Python<'_>, readings: engine::Readings) -> PyResult<Self> {
        let lanes = readings.captured.len();
        let shape = [readings.leaked.len() / lanes, lanes];
        let captured = readings.captured.iter();
        Ok(Self {
            captured: captured
                .map(|bytes| PyBytes::new(py, bytes).unbind())
                .collect(),
            leaked: table(py, readings.leaked, shape)?,
            held: table(py, readings.held, shape)?,
            reached: table(py, readings.reached, shape)?,
        })
    }
}

fn column<Item, T: Element>(
    py: Python<'_>,
    items: &[Item],
    field: impl Fn(&Item) -> T,
) -> Column<T> {
    Vec::from_iter(items.iter().map(field))
        .into_pyarray(py)
        .unbind()
}

fn table<T: Element>(py: Python<'_>, values: Vec<T>, shape: [usize; 2]) -> PyResult<Table<T>> {
    Ok(values.into_pyarray(py).reshape(shape)?.unbind())
}
