//! Charts as SVG. In a page, titles and legends are HTML, which wraps on a narrow screen.

use anyhow::Result;
use maud::{Html, html};
use plotters::coord::Shift;
use plotters::coord::ranged1d::ValueFormatter;
use plotters::prelude::*;

use super::axis::Axis;

/// About twice the size on a screen, as coordinates are whole numbers.
const SIZE: (u32, u32) = (880, 600);
const FONT: (&str, u32) = ("sans-serif", 33);
const DIGIT_WIDTH: u32 = 16;
const TICKS: usize = 7;
/// A line keeps at most four points in each of this many columns.
const COLUMNS: f64 = 400.0;

/// Okabe and Ito's colours, which people with any kind of colour blindness can tell apart.
pub const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
/// Their number shares no factor with the palette's, so each colour meets each shape.
pub const SHAPES: [Shape; 3] = [Shape::Circle, Shape::Triangle, Shape::Square];
pub const GREY: RGBColor = RGBColor(176, 182, 189);
const INK: RGBColor = RGBColor(80, 88, 98);
const GRID: RGBColor = RGBColor(232, 235, 238);

pub type Point = (f64, f64);

/// Series differ in shape as well as colour, for printing in grey.
#[derive(Clone, Copy)]
pub enum Shape {
    Line,
    BoldLine,
    Dashes,
    Circle,
    Triangle,
    Square,
    /// From zero up to each point, and this wide.
    Bar(f64),
}

pub struct Series {
    /// For the legend, which leaves out a series without one.
    pub name: String,
    pub shape: Shape,
    pub colour: RGBColor,
    /// From left to right, for a line.
    pub points: Vec<Point>,
}

impl Series {
    pub fn new(name: &str, shape: Shape, colour: RGBColor, points: Vec<Point>) -> Self {
        Self { name: name.to_owned(), shape, colour, points }
    }

    /// A line to compare with.
    pub fn guide(name: &str, from: Point, to: Point) -> Self {
        Self::new(name, Shape::Dashes, INK, vec![from, to])
    }

    fn key(&self) -> Html {
        let class = match self.shape {
            Shape::Line => "line",
            Shape::BoldLine => "bold line",
            Shape::Dashes => "dashed line",
            Shape::Circle => "circle",
            Shape::Triangle => "triangle",
            Shape::Square | Shape::Bar(_) => "square",
        };
        let RGBColor(red, green, blue) = self.colour;
        html! { i class=(class) style={ "color:rgb(" (red) "," (green) "," (blue) ")" } {} }
    }
}

/// Points that lie off the axes are left out.
pub struct Chart {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Canvas<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;

impl Chart {
    pub fn figure(&self, title: &str, caption: &str) -> Result<Html> {
        let named = Vec::from_iter(self.series.iter().filter(|series| !series.name.is_empty()));
        Ok(html! {
            figure {
                h3 { (title) }
                // plotters escapes the names of the axes.
                div role="img" aria-label=(title) { (Html::from_already_escaped(self.svg()?)) }
                @if !named.is_empty() {
                    ul.legend { @for series in named { li { (series.key()) (series.name) } } }
                }
                figcaption { (caption) }
            }
        })
    }

    fn svg(&self) -> Result<String> {
        svg(SIZE, |area| self.draw(area).map(drop))
    }

    /// An SVG file that has its title and legend in it. Each label stands by its point, unless it
    /// would cover an earlier one.
    pub fn standalone(&self, title: &str, labels: &[(Point, String)]) -> Result<String> {
        let (width, height, line) = (2 * SIZE.0, 2 * SIZE.1, FONT.1 as i32 * 4 / 3);
        let legend_height = line as u32 * (self.series.len() as u32 + 1);
        let ink = FONT.into_font().color(&INK);
        svg((width, height + legend_height), |area| {
            area.fill(&WHITE)?;
            let (plot, legend) = area.margin(line / 2, 0, line / 2, line).split_vertically(height);
            let plot = plot.titled(&printable(title), (FONT.0, FONT.1 * 4 / 3))?;
            let canvas = self.draw(&plot)?;
            let (small, mut taken) = ((FONT.0, FONT.1 * 2 / 3).into_font().color(&INK), Vec::new());
            for (point, text) in labels {
                let (x, y) = canvas.backend_coord(point);
                let covers = |&(u, v): &(i32, i32)| x.abs_diff(u) < 50 && y.abs_diff(v) < 24;
                if !taken.iter().any(covers) {
                    area.draw_text(text, &small, (x + 14, y - 8))?;
                    taken.push((x, y));
                }
            }
            for (row, Series { name, shape, colour, .. }) in (0..).zip(&self.series) {
                let (x, y) = (3 * line, (row + 1) * line);
                match shape {
                    Shape::Circle | Shape::Triangle | Shape::Square => {
                        draw_dot(&legend, (x, y), *shape, 10, colour.filled())?;
                    }
                    _ => legend.draw(&PathElement::new(
                        [(x - 20, y), (x + 20, y)],
                        colour.stroke_width(3),
                    ))?,
                }
                legend.draw_text(&printable(name), &ink, (x + line, y - line / 4))?;
            }
            Ok(())
        })
    }

    fn draw<'a, 'b>(&self, area: &'a Area<'b>) -> Result<Canvas<'a, 'b>> {
        let widest = |axis: &Axis| {
            let labels = axis.key_points(TICKS).into_iter().map(|tick| axis.format_ext(&tick));
            DIGIT_WIDTH * labels.map(|label| label.len() as u32).max().unwrap_or(1)
        };
        let mut canvas = (ChartBuilder::on(area).margin_top(16))
            .margin_right(widest(&self.x) / 2)
            .x_label_area_size(84)
            .y_label_area_size(60 + widest(&self.y))
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        (canvas.configure_mesh().x_desc(&self.x.name).y_desc(&self.y.name))
            .x_labels(if widest(&self.x) > 5 * DIGIT_WIDTH { 5 } else { TICKS })
            .y_labels(TICKS)
            .max_light_lines(0)
            .bold_line_style(GRID.stroke_width(2))
            .axis_style(GREY.stroke_width(2))
            .label_style(FONT.into_font().color(&INK))
            .draw()?;
        self.draw_series(&mut canvas)?;
        Ok(canvas)
    }

    fn draw_series(&self, canvas: &mut Canvas) -> Result<()> {
        let mut dots = Vec::new();
        for &Series { shape, colour, ref points, .. } in &self.series {
            let points = points.iter().filter(|&&(x, y)| self.x.covers(x) && self.y.covers(y));
            let points = Vec::from_iter(points.copied());
            match shape {
                Shape::Line | Shape::BoldLine => {
                    let width = if matches!(shape, Shape::Line) { 3 } else { 6 };
                    let line = thinned(&points, &self.x);
                    if let [lone] = line[..] {
                        canvas.draw_series([Circle::new(lone, 8, colour.filled())])?;
                    }
                    canvas.draw_series(LineSeries::new(line, colour.stroke_width(width)))?;
                }
                Shape::Dashes => {
                    let style = colour.stroke_width(2);
                    canvas.draw_series(DashedLineSeries::new(points, 12, 10, style))?;
                }
                Shape::Bar(width) => {
                    let corners =
                        |&(x, y): &Point| [(x - 0.45 * width, y), (x + 0.45 * width, 0.0)];
                    let bar = |point| Rectangle::new(corners(point), colour.filled());
                    canvas.draw_series(points.iter().map(bar))?;
                }
                Shape::Circle | Shape::Triangle | Shape::Square => {
                    let turn = |index| {
                        if colour == GREY { -1.0 } else { index as f64 / points.len() as f64 }
                    };
                    let numbered = points.iter().enumerate();
                    dots.extend(numbered.map(|(index, &at)| (turn(index), at, shape, colour)));
                }
            }
        }
        // The series take turns, or the last would cover the others. Grey is the background.
        dots.sort_by(|one, other| one.0.total_cmp(&other.0));
        let (size, opacity) = if dots.len() > 300 { (5, 0.7) } else { (8, 0.9) };
        for (_, at, shape, colour) in dots {
            draw_dot(canvas.plotting_area(), at, shape, size, colour.mix(opacity).filled())?;
        }
        Ok(())
    }
}

fn svg(size: (u32, u32), draw: impl FnOnce(&Area) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    draw(&area)?;
    area.present()?;
    drop(area);
    Ok(svg)
}

fn draw_dot<Coordinates: CoordTranslate<From: Clone>>(
    area: &DrawingArea<SVGBackend, Coordinates>,
    at: Coordinates::From,
    shape: Shape,
    size: i32,
    style: ShapeStyle,
) -> Result<()> {
    let square = Rectangle::new([(1 - size, 1 - size), (size, size)], style);
    Ok(match shape {
        Shape::Triangle => area.draw(&TriangleMarker::new(at, size + 2, style)),
        Shape::Square => area.draw(&(EmptyElement::at(at) + square)),
        _ => area.draw(&Circle::new(at, size, style)),
    }?)
}

/// plotters escapes markup, but XML has no way to write a control character, or these two others.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || "\u{fffe}\u{ffff}".contains(letter), " ")
}

/// The first, lowest, highest and last point in each column, which look like them all.
pub fn thinned(points: &[Point], x: &Axis) -> Vec<Point> {
    let column = |point: &Point| (x.fraction(point.0) * COLUMNS) as usize;
    let mut kept = Vec::new();
    for run in points.chunk_by(|one, other| column(one) == column(other)) {
        let by_height = |&one: &usize, &other: &usize| run[one].1.total_cmp(&run[other].1);
        let extremes = [(0..run.len()).min_by(by_height), (0..run.len()).max_by(by_height)];
        let mut chosen = Vec::from_iter(extremes.into_iter().flatten().chain([0, run.len() - 1]));
        chosen.sort_unstable();
        chosen.dedup();
        kept.extend(chosen.into_iter().map(|index| run[index]));
    }
    kept
}
