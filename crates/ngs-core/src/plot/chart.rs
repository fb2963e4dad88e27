//! Line, scatter and bar charts, and heat maps.

use std::ops::Range;

use anyhow::Result;
use plotters::{coord::Shift, prelude::*};

const SIZE: (u32, u32) = (520, 380);
const FONT: &str = "sans-serif";
/// Told apart with any common colour blindness (Paul Tol's muted set, and three greys and darks).
const COLOURS: [u32; 12] = [
    0x332288, 0xcc6677, 0x117733, 0xddaa33, 0x66bbee, 0x882255, 0x44aa99, 0x999933, 0xaa4499, 0x000000,
    0x888888, 0xee7733,
];

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A line.
    Line,
    /// Dots.
    Points,
    /// A line through dots.
    LineAndPoints,
    /// Bars from zero, one unit apart.
    Bars,
    /// A thin grey line to compare with.
    Guide,
}

#[derive(Clone, Debug)]
struct Series {
    name: String,
    mark: Mark,
    points: Vec<(f64, f64)>,
}

/// A chart whose axes fit its data.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    x_names: Vec<String>,
    series: Vec<Series>,
}

impl Chart {
    /// An empty chart.
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        Self { title: title.into(), x_label: x_label.into(), y_label: y_label.into(), ..Self::default() }
    }

    /// Adds a series, without any points that are not finite. One with no name is not in the legend.
    pub fn series(mut self, name: &str, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        self.series.push(Series { name: name.to_owned(), mark, points });
        self
    }

    /// Labels x = 0, 1, 2 and so on with names in place of numbers.
    pub fn x_names(self, x_names: Vec<String>) -> Self {
        Self { x_names, ..self }
    }

    /// Draws the chart.
    pub fn svg(&self) -> Result<String> {
        const LEGEND_WIDTH: u32 = 150;
        let has_legend = self.series.iter().any(|series| !series.name.is_empty());
        draw((SIZE.0 + u32::from(has_legend) * LEGEND_WIDTH, SIZE.1), |area| {
            let (plot, legend) = area.split_horizontally(SIZE.0);
            self.draw_plot(&plot)?;
            let named = self.coloured().filter(|(series, _)| !series.name.is_empty());
            for ((series, colour), y) in named.zip((45..).step_by(19)) {
                legend.draw(&Rectangle::new([(0, y), (10, y + 10)], colour.filled()))?;
                legend.draw(&Text::new(series.name.as_str(), (15, y), (FONT, 15)))?;
            }
            Ok(())
        })
    }

    fn coloured(&self) -> impl Iterator<Item = (&Series, RGBColor)> {
        let mut colours = COLOURS.into_iter().cycle();
        self.series.iter().map(move |series| {
            let colour = if series.mark == Mark::Guide { None } else { colours.next() };
            let [_, red, green, blue] = colour.unwrap_or(0xaaaaaa).to_be_bytes();
            (series, RGBColor(red, green, blue))
        })
    }

    fn draw_plot(&self, area: &Area<'_>) -> Result<()> {
        let corners = self.series.iter().flat_map(|series| {
            let is_bar = series.mark == Mark::Bars;
            series.points.iter().flat_map(move |&(x, y)| if is_bar { bar(x, y) } else { [(x, y); 2] })
        });
        let (xs, ys) = (axis(corners.clone().map(|point| point.0)), axis(corners.map(|point| point.1)));
        let mut chart = frame(area, &self.title).build_cartesian_2d(xs, ys)?;
        let x_text = |x: &f64| match self.x_names.is_empty() {
            true => tick(x),
            false if x.fract().abs() > 1e-6 || *x < 0.0 => String::new(),
            false => self.x_names.get(*x as usize).cloned().unwrap_or_default(),
        };
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(&self.x_label).y_desc(&self.y_label).label_style((FONT, 15)).max_light_lines(0);
        mesh.bold_line_style(RGBColor(232, 232, 232)).x_labels((self.x_names.len() + 2).max(8)).y_labels(8);
        mesh.x_label_formatter(&x_text).y_label_formatter(&tick).draw()?;
        for (Series { mark, points, .. }, colour) in self.coloured() {
            let points = points.iter().copied();
            if matches!(mark, Mark::Line | Mark::LineAndPoints | Mark::Guide) {
                let width = if *mark == Mark::Guide { 1 } else { 2 };
                chart.draw_series([PathElement::new(
                    Vec::from_iter(points.clone()),
                    colour.stroke_width(width),
                )])?;
            }
            if matches!(mark, Mark::Points | Mark::LineAndPoints) {
                let radius = if points.len() > 100 { 1 } else { 3 };
                chart.draw_series(points.map(|point| Circle::new(point, radius, colour.filled())))?;
            } else if *mark == Mark::Bars {
                chart.draw_series(points.map(|(x, y)| Rectangle::new(bar(x, y), colour.filled())))?;
            }
        }
        Ok(())
    }
}

pub(super) fn heat_map(title: &str, x_label: &str, y_label: &str, rows: &[Vec<f64>]) -> Result<String> {
    let values = || rows.iter().flatten().copied().filter(|value| value.is_finite());
    let (low, high) = (values().reduce(f64::min).unwrap_or(0.0), values().reduce(f64::max).unwrap_or(0.0));
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    draw(SIZE, |area| {
        let title = format!("{title} ({} to {})", tick(&low), tick(&high));
        let mut chart = frame(area, &title).build_cartesian_2d(0..width.max(1), 0..rows.len().max(1))?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_desc(x_label)
            .y_desc(y_label)
            .label_style((FONT, 15))
            .draw()?;
        let cells =
            rows.iter().enumerate().flat_map(|(y, row)| row.iter().enumerate().map(move |(x, v)| (x, y, v)));
        chart.draw_series(cells.filter(|cell| cell.2.is_finite()).map(|(x, y, value)| {
            let depth = 0.05 + 0.95 * (value - low) / (high - low).max(f64::MIN_POSITIVE);
            Rectangle::new([(x, y), (x + 1, y + 1)], RGBColor(0x22, 0x44, 0x99).mix(depth).filled())
        }))?;
        Ok(())
    })
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

fn draw(size: (u32, u32), paint: impl FnOnce(&Area<'_>) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        area.fill(&WHITE)?;
        paint(&area)?;
        area.present()?;
    }
    Ok(svg)
}

fn frame<'a, 'b>(area: &'a Area<'b>, title: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder.caption(title, (FONT, 19)).margin(12).x_label_area_size(42).y_label_area_size(62);
    builder
}

fn bar(x: f64, height: f64) -> [(f64, f64); 2] {
    [(x - 0.4, 0.0), (x + 0.4, height)]
}

fn axis(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let (low, high) =
        (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(1.0));
    let margin =
        if high - low > 1e-9 * high.abs() { 0.04 * (high - low) } else { 0.05 * high.abs().max(1.0) };
    low - margin..high + margin
}

/// Four significant digits, without trailing zeros.
fn tick(value: &f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(*value);
    (if rounded.abs() < 1e-12 { 0.0 } else { rounded }).to_string()
}
