//! The ways to run lanes that look at single bits.

use std::sync::Mutex;

use crate::error::require;
use crate::probes::Grid;
use crate::probes::events::Namer;
use crate::probes::survey::{Survey, Surveyor};
use crate::probes::teller::Teller;
use crate::probes::words::{Form, Reader};
use crate::{Error, Machine, Readings, Run, Step, Tally};

impl Machine {
    /// Adds the lanes to a tally. After a fault the tally is of no use.
    pub fn tally(&self, lanes: usize, steps: &[Step], tally: &mut Tally) -> Result<Run, Error> {
        self.check(lanes, steps)?;
        tally.lanes += lanes as u64;
        require!(
            tally.lanes <= u32::MAX.into(),
            "a tally holds at most {} lanes",
            u32::MAX
        );
        let tally = Mutex::new(tally);
        self.run_lanes(lanes, steps, |lanes| {
            Namer::new(Teller::new(&tally, self.kernels, lanes.len()))
        })
    }

    /// Finds what is the same in all lanes before each instruction of the recorded calls.
    pub fn survey(&self, lanes: usize, steps: &[Step]) -> Result<(Run, Survey), Error> {
        self.check(lanes, steps)?;
        let survey = Mutex::default();
        let run = self.run_lanes(lanes, steps, |_| Surveyor::new(&survey, self.core()))?;
        Ok((run, survey.into_inner().expect("no other thread panicked")))
    }

    /// Reads the named events, and the bytes passed to the function at `capture_at` as a pointer and a length.
    pub fn read_events(
        &self,
        lanes: usize,
        steps: &[Step],
        names: &[u64],
        capture_at: Option<u32>,
    ) -> Result<(Run, Readings), Error> {
        self.check(lanes, steps)?;
        let mut readings = Readings {
            leaked: vec![0; names.len() * lanes],
            held: vec![0; names.len() * lanes],
            reached: vec![false; names.len() * lanes],
            captured: vec![Vec::new(); lanes],
        };
        let form = Form {
            rows: names.iter().copied().zip(0..).collect(),
            lanes,
            capture_at: capture_at.map(|address| address & !1),
            leaked: Grid::new(&mut readings.leaked),
            held: Grid::new(&mut readings.held),
            reached: Grid::new(&mut readings.reached),
            captured: Mutex::new(&mut readings.captured),
        };
        require!(form.rows.len() == names.len(), "an event is named twice");
        let run = self.run_lanes(lanes, steps, |lanes| {
            Namer::new(Reader {
                form: &form,
                lanes: lanes.collect(),
            })
        })?;
        Ok((run, readings))
    }
}
