//! A table of samples, as spreadsheets save it.

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use khepera_calibration::{Mm, Profile, fit::Sample};

/// For each sensor.
pub type Samples = Vec<Vec<Sample>>;

pub(super) const COLUMNS: [&str; 3] = ["sensor", "distance_mm", "reading"];
const HEADER_WITHIN_ROWS: usize = 100;

/// "Distance (mm)" is `distance_mm`.
fn same_name(cell: &str, name: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|symbol: char| !symbol.is_alphanumeric(), "");
    letters(cell) == letters(name)
}

fn number(cell: &str, name: &str, highest: f32) -> Result<f32> {
    let text = cell
        .trim_start_matches('\'')
        .trim_end_matches(if name == COLUMNS[1] { "mm" } else { "" })
        .replace(',', ".")
        .replace(char::is_whitespace, "");
    let maybe_thousands = name == COLUMNS[2]
        && text.len() == 5
        && text.parse().is_ok_and(|number: f32| text.contains('.') && (1.0..=highest / 1000.0).contains(&number));
    ensure!(
        !maybe_thousands,
        "the reading \"{cell}\" may be a few counts or a thousand times as many; save the sheet without thousands separators"
    );
    let value = text.parse().ok().filter(|value| (0.0..=highest).contains(value));
    value.with_context(|| format!("{name} is \"{cell}\"; give a number from 0 to {highest}, or remove the row"))
}

fn add_row(
    samples: &mut Samples,
    row: &StringRecord,
    header: &StringRecord,
    columns: [usize; 3],
    highest: f32,
) -> Result<()> {
    let [sensor, distance, reading] = columns.map(|column| row.get(column).unwrap_or(""));
    // An empty row, or the header again where two sweeps were pasted together.
    if [sensor, distance, reading] == [""; 3] || same_name(sensor, COLUMNS[0]) {
        return Ok(());
    }
    ensure!(
        row.iter().skip(header.len()).all(str::is_empty),
        "the row has more cells than the header; quote numbers that hold a comma"
    );
    let index = number(sensor, COLUMNS[0], (samples.len() - 1) as f32)?;
    ensure!(index.fract() == 0.0, "sensor is \"{sensor}\"; give a whole number");
    samples[index as usize].push(Sample {
        distance: Mm(number(distance, COLUMNS[1], 1000.0)?),
        reading: number(reading, COLUMNS[2], highest)?,
    });
    Ok(())
}

/// The separator is whichever gives a header with the three columns.
pub fn read_samples(text: &str, profile: &Profile) -> Result<Samples> {
    let (sensors, highest) = (profile.geometry.sensors.len(), profile.dialect.highest_reading().into());
    for separator in *b",;\t|" {
        let mut rows = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes())
            .into_records();
        let is_header = |row: &StringRecord| COLUMNS.iter().all(|name| row.iter().any(|cell| same_name(cell, name)));
        let Some(header) = rows.by_ref().take(HEADER_WITHIN_ROWS).flatten().find(is_header) else {
            continue;
        };
        let places =
            |name| header.iter().enumerate().filter(move |(_, cell)| same_name(cell, name)).map(|(place, _)| place);
        if let Some(name) = COLUMNS.into_iter().find(|name| places(name).count() > 1) {
            bail!("two columns are named {name}; keep one");
        }
        let columns = COLUMNS.map(|name| places(name).sum());
        let mut samples = vec![Vec::new(); sensors];
        for row in rows {
            let row = row?;
            // The reader's own count leaves out blank lines and is one short after CR LF.
            let line = || {
                let start = row.position().map_or(0, |position| position.byte() as usize);
                text[..text.len() - text[start..].trim_start_matches(['\r', '\n']).len()].lines().count() + 1
            };
            add_row(&mut samples, &row, &header, columns, highest)
                .map_err(|error| anyhow!("line {}: {error}", line()))?;
        }
        return Ok(samples);
    }
    bail!(
        "no header row has the columns {}; name them so, with distances in mm, and save the sheet as CSV",
        COLUMNS.join(", ")
    )
}
