//! Spreads tiles over the cores.
//!
//! Threads last for one call. A standing pool would hang in the children of a forking Python program.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex};

/// Fewer samples than this are summed faster than a thread starts.
const SAMPLES_PER_THREAD: usize = 1 << 20;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// How many threads are worth starting for so many samples.
pub(crate) fn threads_for(samples: usize) -> usize {
    (samples / SAMPLES_PER_THREAD).clamp(1, *CORES)
}

/// Runs `worker` on each thread. It takes jobs from the iterator it is given until none is left.
pub(crate) fn share<Job>(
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
