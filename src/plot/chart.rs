use super::{Key, Series, axes, bounds, svg};
use plotters::prelude::*;
use std::ops::Range;

/// In pixels. The key takes its room from the width, down to the least.
const SIZE: (u32, u32) = (860, 300);
const LEAST_WIDTH: u32 = 600;

/// A stretch of the x axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shade {
    Held,
    /// Nothing is known of it, so no line crosses it.
    Gap,
}

impl Shade {
    pub fn name(self) -> &'static str {
        ["held", "no readings"][self as usize]
    }

    pub(super) fn colour(self) -> RGBColor {
        [RGBColor(238, 234, 214), RGBColor(190, 190, 198)][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Chart {
    pub labels: [&'static str; 2],
    pub series: Vec<Series>,
    /// Those of one kind are in order, and do not overlap.
    pub shades: Vec<(Shade, Range<f32>)>,
}

impl Chart {
    pub fn new(labels: [&'static str; 2], series: Vec<Series>) -> Self {
        Self { labels, series, shades: Vec::new() }
    }

    fn spans(&self, shade: Shade) -> impl Iterator<Item = &Range<f32>> {
        self.shades.iter().filter(move |(kind, _)| *kind == shade).map(|(_, span)| span)
    }

    fn broken_at_gaps(&self, series: &Series) -> Series {
        let (mut gaps, mut points) = (self.spans(Shade::Gap).peekable(), Vec::new());
        for &point in &series.points {
            while gaps.next_if(|gap| gap.end <= point[0]).is_some() {
                points.push([f32::NAN; 2]);
            }
            if gaps.peek().is_none_or(|gap| point[0] <= gap.start) {
                points.push(point);
            }
        }
        Series { points, name: String::new(), ..*series }
    }

    pub fn to_svg(&self) -> anyhow::Result<String> {
        let shades = [Shade::Held, Shade::Gap].into_iter().filter(|&shade| self.spans(shade).next().is_some());
        let key = Key::new(&self.series, shades.clone().collect());
        let (key_width, key_height) = key.size();
        let width = SIZE.0.saturating_sub(key_width).max(LEAST_WIDTH);
        svg((width + key_width, SIZE.1.max(key_height)), |area| {
            let shaded = self.shades.iter().flat_map(|(_, span)| [[span.start, 0.0], [span.end, 0.0]]);
            let [mut low, mut high] = bounds(self.series.iter().flat_map(|series| series.points.clone()).chain(shaded));
            low[1] = low[1].min(0.0);
            let headroom = (high[1] - low[1]) * 0.05;
            high[1] += headroom;
            low[1] -= if low[1] < 0.0 { headroom } else { 0.0 };
            let (plot, _) = area.split_horizontally(width);
            let x_is_count = self.series.iter().flat_map(|series| &series.points).all(|[x, _]| x.fract() == 0.0);
            let axes = axes(&plot, [low, high], self.labels, x_is_count)?;
            for shade in shades {
                for span in self.spans(shade) {
                    let (left, top) = axes.backend_coord(&(span.start, high[1]));
                    let (right, bottom) = axes.backend_coord(&(span.end, low[1]));
                    area.draw(&Rectangle::new([(left, top), (right.max(left + 1), bottom)], shade.colour().filled()))?;
                }
            }
            self.series.iter().try_for_each(|series| self.broken_at_gaps(series).draw(area, &axes))?;
            key.draw(area, width)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_crosses_a_gap_and_each_series_has_dashes_of_its_own() {
        let line = |colour: usize| Series::line("", colour, (0..10).map(|x| [x as f32, colour as f32]));
        let chart = Chart { shades: vec![(Shade::Gap, 3.0..6.0)], ..Chart::new(["", ""], (0..8).map(line).collect()) };
        let xs: Vec<String> = chart.broken_at_gaps(&line(0)).points.iter().map(|[x, _]| x.to_string()).collect();
        assert_eq!(xs.join(" "), "0 1 2 3 NaN 6 7 8 9");

        let svg = chart.to_svg().unwrap();
        let mut dashes: Vec<_> = svg.split("stroke-dasharray=\"").skip(1).map(|rest| rest.split('"').next()).collect();
        assert_eq!(dashes.len(), 2 * 7);
        dashes.dedup();
        assert_eq!(dashes.len(), 7);
    }
}
