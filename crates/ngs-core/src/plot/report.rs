//! One HTML page that needs no other file.

use std::{io::Write, path::Path};

use anyhow::Result;
use html_escape::encode_text;

use super::{Chart, chart};
use crate::{
    cli,
    io::{Content, Output},
};

const STYLE: &str = "body{font:15px/1.45 sans-serif;color:#222;\
    max-width:1400px;margin:2em auto;padding:0 1em}\
    table{border-collapse:collapse;margin:1em 0;font-variant-numeric:tabular-nums;\
    display:block;overflow-x:auto}\
    th,td{padding:.2em .7em;border-bottom:1px solid #ddd;text-align:right}\
    th:first-child,td:first-child{text-align:left}svg{margin:.5em}footer{color:#666;margin-top:3em}";

/// A page of headings, text, tables and charts. All text is escaped.
pub struct Report(String);

impl Report {
    /// Starts a page.
    pub fn new(title: &str) -> Self {
        let mut report = Self(format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><style>{STYLE}</style>"
        ));
        report.element("title", title).element("h1", title);
        report
    }

    fn element(&mut self, tag: &str, text: &str) -> &mut Self {
        self.0 += &format!("<{tag}>{}</{tag}>\n", encode_text(text));
        self
    }

    /// Adds a heading.
    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.element("h2", text)
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.element("p", text)
    }

    /// Adds a table.
    pub fn table(&mut self, columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> &mut Self {
        self.0 += "<table><tr>";
        for column in columns {
            self.element("th", column);
        }
        for row in rows {
            self.0 += "<tr>";
            for cell in &row {
                self.element("td", cell);
            }
        }
        self.0 += "</table>\n";
        self
    }

    /// Adds a chart. Charts that follow each other share a row where they fit.
    pub fn chart(&mut self, chart: &Chart) -> Result<&mut Self> {
        self.0 += &chart.svg()?;
        Ok(self)
    }

    /// Adds `rows` of values as cells from white (lowest) to blue (highest), the first row at the
    /// bottom. The title gains the range of the values; those that are not finite are left blank.
    pub fn heat_map(
        &mut self,
        title: &str,
        x_label: &str,
        y_label: &str,
        rows: &[Vec<f64>],
    ) -> Result<&mut Self> {
        self.0 += &chart::heat_map(title, x_label, y_label, rows)?;
        Ok(self)
    }

    /// Writes the page, with the command that made it.
    pub fn write(mut self, path: &Path) -> Result<()> {
        self.element("footer", &format!("{} (phredline {})", cli::command_line(), cli::VERSION));
        let mut output = Output::create(Some(path), Content::Text)?;
        writeln!(output, "{}</html>", self.0)?;
        output.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plot::Mark;

    #[test]
    fn names_stay_text() {
        let name = "<script>alert(1)</script>";
        let mut report = Report::new(name);
        report.table(&[name], [vec![name.to_owned()]]);
        report.chart(&Chart::new(name, name, name).series(name, Mark::Bars, [(1.0, 2.0)])).unwrap();
        assert!(!report.0.contains("<script") && report.0.contains("&lt;script"));
    }
}
