//! Spreads jobs over the cores.
//!
//! Threads last for one call. A standing pool would hang in the children of a forking Python program.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex};

/// `LEAKBENCH_THREADS` sets another number.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| {
        let given = std::env::var("LEAKBENCH_THREADS")
            .ok()
            .and_then(|text| text.parse().ok());
        given
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZero::get)
    });
    *CORES
}

/// Runs `worker` on each thread. It takes jobs from the iterator it is given until none is left.
pub fn share<Job>(
    threads: usize,
    jobs: impl Iterator<Item = Job> + Send,
    worker: impl Fn(&mut dyn Iterator<Item = Job>) + Sync,
) {
    let jobs = Mutex::new(jobs);
    let work = || worker(&mut std::iter::from_fn(|| jobs.lock().ok()?.next()));
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // If the system refuses a thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

/// Starts the jobs in order, and returns their results in order.
pub fn map<Job: Send, T: Send>(
    threads: usize,
    jobs: impl ExactSizeIterator<Item = Job> + Send,
    work: impl Fn(Job) -> T + Sync,
) -> Vec<T> {
    let mut results: Vec<_> = (0..jobs.len()).map(|_| None).collect();
    share(threads.min(jobs.len()), jobs.zip(&mut results), |jobs| {
        jobs.for_each(|(job, result)| *result = Some(work(job)));
    });
    results.into_iter().flatten().collect()
}
