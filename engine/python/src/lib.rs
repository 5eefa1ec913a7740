//! `leakbench._engine`: thin bindings, one submodule per kernel crate.

use pyo3::prelude::*;

mod emulator;
mod moments;
mod netlist;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _engine(engine: &Bound<'_, PyModule>) -> PyResult<()> {
    let submodules: [(&str, Register); 3] = [
        ("emulator", emulator::register),
        ("moments", moments::register),
        ("netlist", netlist::register),
    ];
    for (name, register) in submodules {
        let submodule = PyModule::new(engine.py(), name)?;
        register(&submodule)?;
        engine.add_submodule(&submodule)?;
    }
    Ok(())
}
