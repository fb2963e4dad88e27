//! Charts as SVG, and reports as one self-contained HTML page.

mod chart;
mod report;

pub use self::{
    chart::{Chart, Mark},
    report::Report,
};
