//! Arithmetic that the optical estimates and the base callers share.

pub mod lanes;
pub mod neighbours;
pub mod regression;

/// The value below which `share` of `values` lie; zero if there are none.
pub fn quantile(values: &mut [f32], share: f32) -> f32 {
    if values.is_empty() {
        return 0.0;
    }
    let place = ((values.len() as f32 * share) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(place, f32::total_cmp).1
}
