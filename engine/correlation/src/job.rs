//! A run of strips, which one thread takes.

use leakbench_cpu::{CpuPath, prefetch};

use crate::State;
use crate::lanes::{LANES, Lanes, end_turn};
use crate::narrow::{self, Scale, Words};
use crate::order::Order;
use crate::score::{Found, Scorer, Scoring};

/// Single precision adds up so many rows before double precision takes over.
const ROWS_IN_A_SUM: usize = 32;

pub(crate) struct Job<'a> {
    orders: &'a [Order],
    state: State<'a>,
    scorer: Option<Scorer<'a>>,
    /// By value, for one box and up to two strips.
    sums: [Vec<Lanes>; 2],
    path: CpuPath,
}

impl<'a> Job<'a> {
    pub fn new(
        orders: &'a [Order],
        state: State<'a>,
        scoring: Option<&'a Scoring>,
        path: CpuPath,
    ) -> Self {
        let values = orders[0].values();
        Self {
            orders,
            state,
            scorer: scoring.map(|scoring| Scorer::new(scoring, orders.len(), values, path)),
            sums: [(); 2].map(|()| vec![Lanes::ZERO; values]),
            path,
        }
    }

    pub fn add_floats(&mut self, strip: usize, rows: &[Lanes]) {
        self.path.run(
            #[inline(always)]
            |_| {
                self.add_totals(strip, rows, |row| *row);
                for (number, order) in self.orders.iter().enumerate() {
                    for value in 0..order.values() {
                        self.prefetch_kept(strip, number, value);
                        self.sums[0][value] = sum_floats(rows, order.traces_of(value));
                    }
                    self.take_sums(0, strip, number);
                }
            },
        );
    }

    /// Adds the strips from `first` on, one for each of `scales`.
    pub fn add_words(&mut self, first: usize, rows: &[Words], scales: &[Scale]) {
        let [low, high] = [scales[0], scales[scales.len() - 1]];
        self.path.run(
            #[inline(always)]
            |_| {
                self.add_totals(first, rows, |row| low.centred(narrow::halves(row)[0], 1));
                if scales.len() > 1 {
                    self.add_totals(first + 1, rows, |row| {
                        high.centred(narrow::halves(row)[1], 1)
                    });
                }
                for (number, order) in self.orders.iter().enumerate() {
                    for value in 0..order.values() {
                        let traces = order.traces_of(value);
                        self.prefetch_kept(first, number, value);
                        self.prefetch_kept(first + 1, number, value);
                        let sums = narrow::sum(rows, traces);
                        self.sums[0][value] = low.centred(sums[0], traces.len());
                        self.sums[1][value] = high.centred(sums[1], traces.len());
                    }
                    for half in 0..scales.len() {
                        self.take_sums(half, first + half, number);
                    }
                }
            },
        );
    }

    pub fn finish(self) -> Option<Found> {
        self.scorer.map(Scorer::finish)
    }

    #[inline(always)]
    fn add_totals<Row>(&mut self, strip: usize, rows: &[Row], centred: impl Fn(&Row) -> Lanes) {
        let totals = &mut self.state.totals[strip * 2 * LANES..][..2 * LANES];
        for rows in rows.chunks(ROWS_IN_A_SUM) {
            let (mut sum, mut squares) = (Lanes::ZERO, Lanes::ZERO);
            for row in rows {
                let row = centred(row);
                (sum, squares) = (sum + row, squares + row * row);
                end_turn();
            }
            let both = std::hint::black_box([sum.0, squares.0]);
            for (total, &part) in totals.iter_mut().zip(both.as_flattened()) {
                *total += f64::from(part);
            }
        }
        if let Some(scorer) = &mut self.scorer {
            scorer.start_strip(totals);
        }
    }

    /// The kept sums of a long run do not fit the cache, so they are fetched while the new ones are made.
    #[inline(always)]
    fn prefetch_kept(&self, strip: usize, number: usize, value: usize) {
        if let Some(kept) = &self.state.sums {
            let row = (strip * self.orders.len() + number) * self.sums[0].len() + value;
            prefetch(kept.as_ptr().wrapping_add(row * LANES));
        }
    }

    /// Joins one box's sums with those of earlier batches, and scores them.
    fn take_sums(&mut self, half: usize, strip: usize, number: usize) {
        self.path.run(
            #[inline(always)]
            |_| {
                let sums = &mut self.sums[half];
                if let Some(kept) = &mut self.state.sums {
                    let kept =
                        &mut kept[(strip * self.orders.len() + number) * sums.len() * LANES..];
                    for (sum, kept) in sums.iter_mut().zip(kept.as_chunks_mut().0) {
                        *sum = *sum + Lanes(*kept);
                        *kept = sum.0;
                        end_turn();
                    }
                }
                if let Some(scorer) = &mut self.scorer {
                    scorer.score_box(strip, number, sums);
                }
            },
        );
    }
}

#[inline(always)]
fn sum_floats(rows: &[Lanes], traces: &[u16]) -> Lanes {
    let (pairs, rest) = traces.as_chunks();
    let mut even = rest
        .first()
        .map_or(Lanes::ZERO, |&trace| rows[usize::from(trace)]);
    let mut odd = Lanes::ZERO;
    for &[first, second] in pairs {
        (even, odd) = (
            even + rows[usize::from(first)],
            odd + rows[usize::from(second)],
        );
        end_turn();
    }
    even + odd
}
