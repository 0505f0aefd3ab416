use super::{FONT, GREY, MARGINS, Series, Shape, Style, bounds, label, mesh, svg, text_width};
use plotters::prelude::*;

const WIDTH: u32 = 620;
const ROW: u32 = 44;
/// More values than this are thinned, evenly by rank.
const MOST_DOTS: usize = 200;

#[derive(Clone, Debug)]
pub struct Row {
    pub name: String,
    pub values: Vec<f32>,
    pub mean: Option<f32>,
    pub interval: Option<[f32; 2]>,
}

/// Groups one above the other: each value as a dot, under their mean and its interval.
#[derive(Clone, Debug)]
pub struct Strip {
    pub label: &'static str,
    pub rows: Vec<Row>,
}

impl Row {
    fn series(&self, height: f32) -> [Series; 3] {
        let mut values = self.values.clone();
        values.sort_by(f32::total_cmp);
        let every = values.len().div_ceil(MOST_DOTS).max(1);
        // Staggered, so that equal values show.
        let dots = values
            .into_iter()
            .rev()
            .step_by(every)
            .zip((0..5).cycle())
            .map(|(x, step)| [x, height - 0.15 - 0.06 * step as f32]);
        [
            Series::line("", GREY, dots).styled(Style::Dots),
            Series::line("", 0, self.interval.into_iter().flatten().map(|x| [x, height])).styled(Style::Path),
            Series::line("", 0, self.mean.map(|x| [x, height])).styled(Style::Marks(Shape::Diamond)),
        ]
    }
}

impl Strip {
    pub fn to_svg(&self) -> anyhow::Result<String> {
        let (count, names) =
            (self.rows.len(), self.rows.iter().map(|row| text_width(&row.name)).max().unwrap_or(0) + 10);
        let heights = (0..count).rev().map(|place| place as f32 + 0.6);
        let series: Vec<Series> = self.rows.iter().zip(heights.clone()).flat_map(|(row, y)| row.series(y)).collect();
        let [[low, _], [high, _]] = bounds(series.iter().flat_map(|series| series.points.clone()).chain([[0.0; 2]]));
        let margin = (high - low).max(1.0) * 0.04;
        svg((names + WIDTH, ROW * count as u32 + MARGINS.1 + 2 * MARGINS.2), |area| {
            let mut axes = ChartBuilder::on(area)
                .margin(MARGINS.2)
                .y_label_area_size(names)
                .x_label_area_size(MARGINS.1)
                .build_cartesian_2d(low - margin..high.max(low + 1.0) + margin, 0.0..count as f32)?;
            mesh(&mut axes, [self.label, ""], false, 0)?;
            for (row, height) in self.rows.iter().zip(heights) {
                let (_, y) = axes.backend_coord(&(low, height));
                area.draw(&Text::new(label(&row.name), (MARGINS.2 as i32, y - 4), FONT))?;
            }
            series.iter().try_for_each(|series| series.draw(area, &axes))
        })
    }
}
