//! A study's results as Markdown.

use std::path::Path;

use anyhow::Result;
use ngs_core::plot::Chart;

/// A Markdown page whose figures are SVG files beside it.
pub struct Page<'a> {
    folder: &'a Path,
    name: &'a str,
    text: String,
    figures: usize,
}

impl<'a> Page<'a> {
    /// Starts `folder/name.md`.
    pub fn new(folder: &'a Path, name: &'a str, title: &str) -> Result<Self> {
        std::fs::create_dir_all(folder)?;
        Ok(Self { folder, name, text: format!("# {title}\n"), figures: 0 })
    }

    /// Adds a paragraph or a heading.
    pub fn text(&mut self, markdown: &str) -> &mut Self {
        self.text += &format!("\n{markdown}\n");
        self
    }

    /// Adds a table whose first column is text and the rest numbers.
    pub fn table(
        &mut self,
        columns: &[impl AsRef<str>],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        let line = |cells: Vec<&str>| {
            format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
        };
        self.text += &format!(
            "\n{}|---|{}\n",
            line(columns.iter().map(AsRef::as_ref).collect()),
            "--:|".repeat(columns.len() - 1)
        );
        self.text.extend(rows.into_iter().map(|row| line(row.iter().map(String::as_str).collect())));
        self
    }

    /// Adds a chart.
    pub fn figure(&mut self, caption: &str, chart: &Chart) -> Result<&mut Self> {
        self.figures += 1;
        let file = format!("{}-{}.svg", self.name, self.figures);
        std::fs::write(self.folder.join(&file), chart.svg()?)?;
        Ok(self.text(&format!("![{caption}]({file})")))
    }

    /// Writes the page, and prints its path.
    pub fn write(&self) -> Result<()> {
        let path = self.folder.join(format!("{}.md", self.name));
        std::fs::write(&path, &self.text)?;
        println!("{}", path.display());
        Ok(())
    }
}
