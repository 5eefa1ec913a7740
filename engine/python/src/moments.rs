//! Bindings of the `leakbench-moments` crate. `_engine/moments.pyi` documents them.

use leakbench_moments as moments;
use numpy::{
    IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1, PyReadwriteArray2,
    PyReadwriteArray3,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[derive(FromPyObject)]
enum Traces<'py> {
    I16(PyReadonlyArray2<'py, i16>),
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
    I8(PyReadonlyArray2<'py, i8>),
    U8(PyReadonlyArray2<'py, u8>),
    U16(PyReadonlyArray2<'py, u16>),
    I32(PyReadonlyArray2<'py, i32>),
}

/// Evaluates `$kernel` on a view of the traces in their own type, with the GIL released.
macro_rules! on_traces {
    ($py:expr, $traces:expr, $view:ident => $kernel:expr) => {
        on_traces!($py, $traces, $view => $kernel; I16, F32, F64, I8, U8, U16, I32)
    };
    ($py:expr, $traces:expr, $view:ident => $kernel:expr; $($kind:ident),+) => {
        match $traces {
            $(Traces::$kind(array) => {
                let $view = array.as_array();
                $py.detach(|| $kernel).map_err(value_error)
            })+
        }
    };
}

fn value_error(error: moments::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[pyfunction]
#[pyo3(signature = (state, counts, traces, groups, path = None))]
fn accumulate(
    py: Python<'_>,
    mut state: PyReadwriteArray3<f64>,
    mut counts: PyReadwriteArray1<u64>,
    traces: Traces,
    groups: PyReadonlyArray1<u16>,
    path: Option<&str>,
) -> PyResult<()> {
    let path = crate::cpu_path(path)?;
    let (state, counts, groups) = (
        state.as_array_mut(),
        counts.as_slice_mut()?,
        groups.as_slice()?,
    );
    on_traces!(py, traces, view => moments::accumulate(state, counts, view, groups, path))
}

#[pyfunction]
#[pyo3(signature = (state, count, other, added, path = None))]
fn merge(
    py: Python<'_>,
    mut state: PyReadwriteArray2<f64>,
    count: u64,
    other: PyReadonlyArray2<f64>,
    added: u64,
    path: Option<&str>,
) -> PyResult<()> {
    let path = crate::cpu_path(path)?;
    let (state, other) = (state.as_array_mut(), other.as_array());
    py.detach(|| moments::merge(state, count, other, added, path))
        .map_err(value_error)
}

#[pyfunction]
#[pyo3(signature = (bins, scales, firsts, traces, groups, path = None))]
fn count_bins(
    py: Python<'_>,
    mut bins: PyReadwriteArray3<u64>,
    scales: PyReadonlyArray1<f64>,
    firsts: PyReadonlyArray1<f64>,
    traces: Traces,
    groups: PyReadonlyArray1<u16>,
    path: Option<&str>,
) -> PyResult<()> {
    let path = crate::cpu_path(path)?;
    let (bins, groups) = (bins.as_array_mut(), groups.as_slice()?);
    let (scales, firsts) = (scales.as_slice()?, firsts.as_slice()?);
    on_traces!(py, traces, view => moments::count_bins(bins, scales, firsts, view, groups, path))
}

#[pyfunction]
fn probe<'py>(
    py: Python<'py>,
    traces: Traces,
    runs: Vec<(usize, usize)>,
    factors: PyReadonlyArray1<u64>,
    mut last: PyReadwriteArray1<f64>,
) -> PyResult<[Bound<'py, PyAny>; 5]> {
    let path = crate::cpu_path(None)?;
    let runs: Vec<_> = runs.into_iter().map(|(start, stop)| start..stop).collect();
    let (factors, last) = (
        factors.as_slice()?.try_into()?,
        last.as_slice_mut()?.try_into()?,
    );
    let found = on_traces!(py, traces, view => moments::probe(view, &runs, factors, last, path))?;
    Ok([
        found.totals.into_pyarray(py).into_any(),
        found.hashes.into_pyarray(py).into_any(),
        found.steps.into_pyarray(py).into_any(),
        found.differing.into_pyarray(py).into_any(),
        found.is_flat.into_pyarray(py).into_any(),
    ])
}

#[pyfunction]
fn extremes(py: Python<'_>, traces: Traces) -> PyResult<(f64, f64, u32)> {
    let path = crate::cpu_path(None)?;
    on_traces!(py, traces, view => Ok(moments::extremes(view, path)))
}

#[pyfunction]
fn add_roots(
    py: Python<'_>,
    traces: Traces,
    pairs: Vec<(usize, usize)>,
    mut roots: PyReadwriteArray1<f32>,
    mut ties: PyReadwriteArray1<f32>,
    mut least: PyReadwriteArray1<f32>,
) -> PyResult<()> {
    let path = crate::cpu_path(None)?;
    let sums = [
        roots.as_slice_mut()?,
        ties.as_slice_mut()?,
        least.as_slice_mut()?,
    ];
    on_traces!(py, traces, view => moments::add_roots(view, &pairs, sums, path))
}

#[pyfunction]
fn clear_shifts(py: Python<'_>, traces: Traces) -> PyResult<Vec<i64>> {
    let path = crate::cpu_path(None)?;
    on_traces!(py, traces, view => moments::clear_shifts(view, path))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(accumulate, module)?)?;
    module.add_function(wrap_pyfunction!(merge, module)?)?;
    module.add("PROBES", moments::PROBES)?;
    module.add_function(wrap_pyfunction!(probe, module)?)?;
    module.add_function(wrap_pyfunction!(extremes, module)?)?;
    module.add_function(wrap_pyfunction!(clear_shifts, module)?)?;
    module.add_function(wrap_pyfunction!(add_roots, module)?)?;
    module.add_function(wrap_pyfunction!(count_bins, module)?)
}
