//! Tables of light, as people type them and spreadsheets save them.

pub mod flows;
mod header;
mod rows;
pub mod spots;
