//! Refuses data and jobs that cannot fit, before the system has to end the process.

mod cgroup;

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use sysinfo::System;

/// The bytes of memory that this machine has, or that our container, job or service may use.
pub fn limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        let mut system = System::new();
        system.refresh_memory();
        let limits = cgroup::limit().into_iter().chain([system.total_memory()]);
        limits.filter(|&bytes| bytes > 0).min().unwrap_or(u64::MAX)
    });
    *LIMIT
}

/// Refuses a table that would not fit in memory.
pub fn ensure_fits(rows: usize, columns: usize, bytes_each: usize) -> Result<()> {
    let needed = rows as f64 * columns as f64 * bytes_each as f64;
    ensure!(
        needed <= limit() as f64 && u32::try_from(rows).is_ok(),
        "{rows} rows of {columns} values ({:.1} GB) are more than this machine can hold \
         ({:.1} GB, 2^32 rows); use part of the data, or check that the file is not damaged",
        needed / 1e9,
        limit() as f64 / 1e9,
    );
    Ok(())
}

/// Refuses a job that takes `needed` bytes if this process cannot have them.
pub fn ensure_room(job: &str, needed: f64, cure: &str) -> Result<()> {
    // Reserving touches no page, and finds any cap on this process, such as `ulimit -v`.
    let granted = || {
        let mut reserve = Vec::<u8>::new();
        let granted = reserve.try_reserve_exact(needed as usize).is_ok();
        std::hint::black_box(reserve);
        granted
    };
    ensure!(
        needed <= limit() as f64 && granted(),
        "{job} needs about {:.1} GB of memory, which is more than there is; {cure}",
        needed / 1e9
    );
    Ok(())
}
