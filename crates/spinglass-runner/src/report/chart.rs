//! Axes, in SVG.

use maud::{Markup, html};

const WIDTH: f64 = 420.0;
/// Left, right, top and bottom.
const MARGINS: [f64; 4] = [52.0, 14.0, 10.0, 40.0];

pub type Point = [f64; 2];

pub struct Chart {
    ranges: [[f64; 2]; 2],
    height: f64,
}

impl Chart {
    /// Wide enough for the points, and `aspect` times as high.
    pub fn around(points: impl Iterator<Item = Point> + Clone, aspect: f64) -> Self {
        let range = |axis: usize| {
            let values = points.clone().map(|point| point[axis]).filter(|it| it.is_finite());
            let [low, high] =
                [f64::min, f64::max].map(|pick| values.clone().reduce(pick).unwrap_or(0.0));
            let room = if high > low { 0.03 * (high - low) } else { 0.05 * high.abs().max(1.0) };
            [low - room, high + room]
        };
        Self { ranges: [range(0), range(1)], height: WIDTH * aspect }
    }

    /// Where a point is drawn, to a tenth of a pixel.
    pub fn place(&self, point: Point) -> Point {
        let share = |axis: usize| {
            let [low, high] = self.ranges[axis];
            ((point[axis] - low) / (high - low)).clamp(0.0, 1.0)
        };
        let [left, right, top, bottom] = MARGINS;
        let x = left + share(0) * (WIDTH - left - right);
        [x, self.height - bottom - share(1) * (self.height - top - bottom)]
            .map(|it| (10.0 * it).round() / 10.0)
    }

    pub fn line(&self, points: &[Point], class: &str) -> Markup {
        let places =
            points.iter().map(|&point| self.place(point)).map(|[x, y]| format!("{x},{y} "));
        // A line of one point shows as a dot only if it goes there twice.
        html! { polyline class=(class) points=(places.collect::<String>().repeat(1 + usize::from(points.len() == 1))) {} }
    }

    pub fn draw(&self, [across, up]: [&str; 2], marks: Markup) -> Markup {
        let [left, right, top, bottom] = MARGINS;
        let floor = self.height - bottom;
        html! {
            svg.chart viewBox={ "0 0 " (WIDTH) " " (self.height) } role="img" aria-label={ (up) " against " (across) } {
                @for (tick, text) in ticks(self.ranges[0]) {
                    @let x = self.place([tick, 0.0])[0];
                    line.grid x1=(x) x2=(x) y1=(top) y2=(floor) {}
                    text x=(x) y=(floor + 15.0) text-anchor="middle" { (text) }
                }
                @for (tick, text) in ticks(self.ranges[1]) {
                    @let y = self.place([0.0, tick])[1];
                    line.grid x1=(left) x2=(WIDTH - right) y1=(y) y2=(y) {}
                    text x=(left - 5.0) y=(y + 4.0) text-anchor="end" { (text) }
                }
                text x=((WIDTH + left - right) / 2.0) y=(self.height - 6.0) text-anchor="middle" { (across) }
                text transform={ "translate(11," ((top + floor) / 2.0) ") rotate(-90)" } text-anchor="middle" { (up) }
                (marks)
            }
        }
    }
}

/// A handful of round numbers within a range, and their digits.
fn ticks([low, high]: [f64; 2]) -> Vec<(f64, String)> {
    let power = 10f64.powf(((high - low) / 6.0).log10().floor());
    let fits = |step: &f64| (high - low) / step <= 6.0;
    let step = [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(fits).unwrap_or(10.0 * power);
    let decimals = (-step.log10()).ceil().max(0.0) as usize;
    let multiples = (0..7).map(|n| ((low / step).ceil() + f64::from(n)) * step + 0.0);
    multiples
        .filter(|&tick| tick <= high)
        .map(|tick| (tick, format!("{tick:.decimals$}")))
        .collect()
}
