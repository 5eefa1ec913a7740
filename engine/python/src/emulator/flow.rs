//! Following one lane's secrets, and reading the graph of its values.

use std::ops::Range;

use leakbench_emulator::Op;
use leakbench_emulator::flow::{
    self as engine, Class, Declarations, Event, NodeId, Origins, Source, Term,
};
use numpy::{PyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet};

use super::machine::Machine;
use super::{inputs, raise};

type Span = (u32, u32);
/// Its moment, its node or 0, its value and its origins.
type EventRow<'py> = (u32, u32, u32, Bound<'py, PyFrozenSet>);
/// Its number, operation, terms, value and unknown bits. A term is a node, or 0 and a constant.
type NodeRow = (u32, String, Vec<(u32, u32)>, u32, u32);

pub fn operation_names() -> Vec<String> {
    Op::ALL.iter().map(|op| format!("{op:?}")).collect()
}

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Question(engine::Question);

#[pymethods]
impl Question {
    #[new]
    #[pyo3(signature = (
        *, secret = Vec::new(), mask = Vec::new(), public = Vec::new(), lengths = Vec::new(),
        stored_lengths = Vec::new(), bookkeeping = Vec::new(),
        outputs = Vec::new(), functions = Vec::new(), inlined = Vec::new(), marker = None,
        symbolic = Vec::new(), forced = Vec::new()
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        secret: Vec<Span>,
        mask: Vec<Span>,
        public: Vec<Span>,
        lengths: Vec<(usize, usize)>,
        stored_lengths: Vec<(u32, u32)>,
        bookkeeping: Vec<Span>,
        outputs: Vec<Span>,
        functions: Vec<u32>,
        inlined: Vec<Span>,
        marker: Option<u32>,
        symbolic: Vec<String>,
        forced: Vec<(u32, u64)>,
    ) -> PyResult<Self> {
        let classes = [
            (secret, Class::Secret),
            (mask, Class::Mask),
            (public, Class::Public),
        ];
        let inputs = classes
            .into_iter()
            .flat_map(|(spans, class)| ranges(spans).into_iter().map(move |range| (range, class)));
        let symbolic = symbolic.iter().try_fold(Origins::NONE, |all, name| {
            let origin = Origins::named(name).map(|origin| all | origin);
            origin.ok_or_else(|| PyValueError::new_err(format!("'{name}' is no origin")))
        })?;
        Ok(Self(engine::Question {
            inputs: inputs.collect(),
            lengths,
            stored_lengths,
            bookkeeping: ranges(bookkeeping),
            outputs: ranges(outputs),
            declarations: Declarations {
                functions: functions.iter().map(|address| address & !1).collect(),
                inlined: ranges(inlined),
                marker: marker.map(|address| address & !1),
            },
            symbolic,
            forced,
        }))
    }
}

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Site {
    #[pyo3(get)]
    kind: &'static str,
    #[pyo3(get)]
    address: u32,
    #[pyo3(get)]
    block: u32,
    #[pyo3(get)]
    recorded: bool,
    #[pyo3(get)]
    callers: Vec<u32>,
    #[pyo3(get)]
    origins: Py<PyFrozenSet>,
    #[pyo3(get)]
    executions: u64,
    #[pyo3(get)]
    secret_executions: u64,
    #[pyo3(get)]
    outcomes: Vec<u32>,
    #[pyo3(get)]
    closest: u32,
    #[pyo3(get)]
    farthest: u32,
    #[pyo3(get)]
    pivot: u64,
    events: Vec<Event>,
}

#[pymethods]
impl Site {
    fn events<'py>(&self, py: Python<'py>) -> PyResult<Vec<EventRow<'py>>> {
        self.events.iter().map(|event| row(py, event)).collect()
    }
}

impl Site {
    fn new(py: Python<'_>, site: engine::Site) -> PyResult<Py<Self>> {
        let site = Self {
            kind: site.kind.name(),
            address: site.address,
            block: site.block,
            recorded: site.recorded,
            callers: site.callers,
            origins: names(py, site.origins)?.unbind(),
            executions: site.executions,
            secret_executions: site.secret_executions,
            outcomes: site.outcomes,
            closest: site.closest,
            farthest: site.farthest,
            pivot: site.pivot,
            events: site.events,
        };
        Py::new(py, site)
    }
}

#[pyclass(frozen, module = "leakbench._engine.emulator")]
pub struct Flow {
    flow: engine::Flow,
    #[pyo3(get)]
    sites: Vec<Py<Site>>,
    #[pyo3(get)]
    choices: Py<PyDict>,
}

#[pymethods]
impl Flow {
    #[new]
    fn new(
        py: Python<'_>,
        machine: &Machine,
        steps: Vec<Bound<'_, PyAny>>,
        question: &Question,
    ) -> PyResult<Self> {
        let steps = inputs::steps(&steps)?;
        let mut flow = py
            .detach(|| machine.machine.follow(&steps, &question.0))
            .map_err(raise)?;
        let sites = flow.sites.drain(..).map(|site| Site::new(py, site));
        let sites = sites.collect::<PyResult<_>>()?;
        let choices = PyDict::new(py);
        for (key, site) in flow.choices.drain(..) {
            choices.set_item(key, Site::new(py, site)?)?;
        }
        Ok(Self {
            flow,
            sites,
            choices: choices.unbind(),
        })
    }

    fn instructions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let lists = PyDict::new(py);
        let list = |name, chosen: &dyn Fn(&engine::Touch) -> bool| {
            let found = self.flow.instructions.iter();
            let addresses: Vec<_> = found
                .filter_map(|(address, touch)| chosen(touch).then_some(*address))
                .collect();
            lists.set_item(name, addresses)
        };
        list("ran", &|_| true)?;
        list("undeclared", &|touch| touch.undeclared)?;
        list("handled_secret", &|touch| {
            touch.handled.meets(Origins::SECRET)
        })?;
        list("replaced_secret", &|touch| {
            touch.replaced.meets(Origins::SECRET)
        })?;
        list("handled_mask", &|touch| touch.handled.meets(Origins::MASK))?;
        Ok(lists)
    }

    fn secret_bits(&self, start: u32, stop: u32) -> Vec<u8> {
        (start..stop).map(|at| self.flow.secret_bits(at)).collect()
    }

    #[getter]
    fn edges<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u64>> {
        self.flow.edges.to_pyarray(py)
    }

    #[getter]
    fn result<'py>(&self, py: Python<'py>) -> PyResult<Option<EventRow<'py>>> {
        let result = self.flow.result.as_ref();
        result.map(|event| row(py, event)).transpose()
    }

    #[getter]
    fn secret_calls(&self) -> Vec<u32> {
        self.flow.secret_calls.clone()
    }

    #[getter]
    fn markers(&self) -> Vec<u32> {
        self.flow.markers.clone()
    }

    #[getter]
    fn executed(&self) -> u64 {
        self.flow.executed
    }

    #[getter]
    fn fault(&self) -> Option<PyErr> {
        self.flow.fault.map(|fault| raise(fault.into()))
    }

    #[getter]
    fn graph_is_full(&self) -> bool {
        self.flow.graph.is_full()
    }

    #[pyo3(signature = (roots, limit, *, lengths_vary = false))]
    fn slice(&self, roots: Vec<u32>, limit: usize, lengths_vary: bool) -> Vec<NodeRow> {
        let roots: Vec<_> = roots.into_iter().filter_map(NodeId::new).collect();
        let nodes = self.flow.graph.slice(&roots, limit, lengths_vary);
        let row = |(id, node): (NodeId, engine::Node)| {
            let (name, terms) = match node.source {
                Source::Input(address) => ("Input".into(), vec![(0, address)]),
                Source::Length(entry) => ("Length".into(), vec![(0, entry)]),
                Source::Opaque | Source::Unknown => ("Opaque".into(), Vec::new()),
                Source::Computed(op, terms) => {
                    let terms = terms.map(|term| match term {
                        Term::Node(id) => (id.get(), 0),
                        Term::Constant(value) => (0, value),
                    });
                    (format!("{op:?}"), terms.to_vec())
                }
            };
            (id.get(), name, terms, node.value, node.unknown)
        };
        nodes.into_iter().rev().map(row).collect()
    }
}

fn ranges(spans: Vec<Span>) -> Vec<Range<u32>> {
    spans.into_iter().map(|(start, stop)| start..stop).collect()
}

fn names(py: Python<'_>, origins: Origins) -> PyResult<Bound<'_, PyFrozenSet>> {
    PyFrozenSet::new(py, origins.names())
}

fn row<'py>(py: Python<'py>, event: &Event) -> PyResult<EventRow<'py>> {
    let node = event.node.map_or(0, NodeId::get);
    Ok((event.moment, node, event.value, names(py, event.origins)?))
}
