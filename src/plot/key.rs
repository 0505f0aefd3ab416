//! The key beside a drawing.

use super::{Area, FONT, Series, Shade, label, text_width};
use anyhow::Result;
use plotters::prelude::*;

const SWATCH: i32 = 34;
const ROW: i32 = 21;
const TOP: i32 = 22;

pub struct Key<'a> {
    series: Vec<&'a Series>,
    shades: Vec<Shade>,
}

impl<'a> Key<'a> {
    /// It has each name once, and only what is drawn.
    pub fn new(all: &'a [Series], shades: Vec<Shade>) -> Self {
        let mut series: Vec<&Series> = Vec::new();
        for one in all.iter().filter(|one| !one.name.is_empty() && !one.points.is_empty()) {
            if series.iter().all(|listed| listed.name != one.name) {
                series.push(one);
            }
        }
        Self { series, shades }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.series.iter().map(|series| series.name.as_str()).chain(self.shades.iter().map(|shade| shade.name()))
    }

    /// In pixels.
    pub fn size(&self) -> (u32, u32) {
        let width = self.names().map(|name| text_width(name) + SWATCH as u32 + 12).max().unwrap_or(0);
        (width, (TOP + ROW * self.names().count() as i32) as u32)
    }

    pub fn draw(&self, area: &Area, left: u32) -> Result<()> {
        let (left, rows) = (left as i32, (0..).map(|row| TOP + ROW * row));
        for (series, y) in self.series.iter().zip(rows.clone()) {
            series.stroke(area, vec![(left, y), (left + SWATCH, y)])?;
            series.mark(area, (left + SWATCH / 2, y))?;
        }
        for (shade, y) in self.shades.iter().zip(rows.clone().skip(self.series.len())) {
            area.draw(&Rectangle::new([(left, y - 7), (left + SWATCH, y + 7)], shade.colour().filled()))?;
        }
        for (name, y) in self.names().zip(rows) {
            area.draw(&Text::new(label(name), (left + SWATCH + 6, y - 6), FONT))?;
        }
        Ok(())
    }
}
