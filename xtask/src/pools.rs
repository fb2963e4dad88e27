//! What the checks, benchmarks and studies of pooled calling share.

use anyhow::{Context, Result};
use serde_json::Value;

pub const PUBLISHED_METHODS: [&str; 5] = ["crisp", "snver", "lofreq", "varscan", "gatk-ug"];

/// The row of `vcf-eval`'s JSON for one `kind` of variant in all pools.
pub fn overall<'a>(scores: &'a Value, kind: &str) -> Result<&'a Value> {
    let mut rows = scores["summary"].as_array().into_iter().flatten();
    rows.find(|row| row["scope"] == "all" && row["type"] == kind).context("no summary")
}
