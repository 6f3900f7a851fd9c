//! `spinglass check`: whether this machine computes what it should.

use anyhow::{Result, ensure};
use candle_core::Device;
use spinglass::{Finding, check_kernels, check_training};
use spinglass_runner::device;

type Check = fn(&Device) -> Vec<Finding>;

const CHECKS: [(&str, Check); 2] = [
    ("Kernels, against their references", check_kernels),
    ("Training, against one CPU thread", check_training),
];

pub fn run(device: &Device) -> Result<()> {
    let mut failed = Vec::new();
    for (title, check) in CHECKS {
        report!("{title:<36}{:>11}{:>9}", "difference", "allowed")?;
        for finding in check(device) {
            report!("{}", line(&finding))?;
            failed.extend((!finding.passed()).then_some(finding.name));
        }
    }
    let name = device::name(device)?;
    ensure!(
        failed.is_empty(),
        "{name} failed at {}; do not trust its results, and please report this output",
        failed.join(", ")
    );
    Ok(report!("Every check passed on {name}.")?)
}

fn line(finding @ Finding { name, difference, tolerance }: &Finding) -> String {
    let verdict = if finding.passed() { "ok" } else { "FAIL" };
    match difference {
        Ok(difference) => format!("  {verdict:<6}{name:<28}{difference:>11.1e}{tolerance:>9.0e}"),
        Err(cause) => format!("  {verdict:<6}{name:<28}{cause}"),
    }
}
