//! A self-contained HTML page of tables and figures. The template escapes all text.

use super::plain;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};

#[derive(Clone, Debug)]
pub struct Figure {
    /// Of its file, without the ending.
    name: String,
    svg: String,
    caption: String,
}

impl Figure {
    /// `svg` is a drawing from this module.
    pub fn new(name: &str, svg: String, caption: impl ToString) -> Self {
        let safe = |symbol: char| if symbol.is_ascii_alphanumeric() { symbol.to_ascii_lowercase() } else { '-' };
        Self { name: name.chars().map(safe).take(100).collect(), svg, caption: caption.to_string() }
    }

    /// As a file, with its caption and what made it.
    pub fn to_svg(&self, origin: &str) -> String {
        let (attributes, body) = self.svg.trim_start_matches("<svg").split_once('>').unwrap_or_default();
        FigureFile { attributes, caption: plain(&self.caption), origin: plain(origin), body }.to_string()
    }

    fn to_link(&self, origin: &str) -> String {
        format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(self.to_svg(origin)))
    }
}

#[derive(Template)]
#[template(
    source = r#"<svg class="khepera"{{ attributes|safe }}><title>{{ caption }}</title><desc>{{ origin }}</desc>{{ body|safe }}"#,
    ext = "xml"
)]
struct FigureFile<'a> {
    attributes: &'a str,
    caption: String,
    origin: String,
    body: &'a str,
}

#[derive(Clone, Debug)]
pub enum Block {
    Heading(String),
    Text(String),
    /// A figure in characters, which only a terminal shows.
    Sketch(String),
    /// Headline values, each with its name.
    Measures(Vec<(String, String)>),
    /// The first row is the header.
    Table(Vec<Vec<String>>),
    Figures(Vec<Figure>),
}

impl Block {
    pub fn figure(name: &str, svg: String, caption: impl ToString) -> Self {
        Self::Figures(vec![Figure::new(name, svg, caption)])
    }

    pub fn measures<'a>(measures: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        Self::Measures(measures.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        Self::Table([header.map(String::from)].into_iter().chain(rows).map(Vec::from).collect())
    }

    /// For a terminal, which shows no figures.
    pub fn to_text(&self) -> String {
        match self {
            Self::Heading(text) | Self::Text(text) | Self::Sketch(text) => format!("{text}\n"),
            Self::Measures(measures) => {
                Self::Table(measures.iter().map(|(name, value)| vec![name.clone(), value.clone()]).collect()).to_text()
            }
            Self::Table(rows) => {
                let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
                let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
                let line = |row: &Vec<String>| {
                    row.iter()
                        .zip(&widths)
                        .map(|(cell, width)| format!("{cell:<width$}  "))
                        .collect::<String>()
                        .trim_end()
                        .to_owned()
                        + "\n"
                };
                rows.iter().map(line).collect()
            }
            Self::Figures(_) => String::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Page {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page,
    origin: &'a str,
}

impl Page {
    pub fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.blocks.iter().flat_map(|block| if let Block::Figures(figures) = block { &figures[..] } else { &[] })
    }

    /// One of this page's figures. Those that share a name are numbered.
    pub fn file_name(&self, figure: &Figure) -> String {
        let earlier = self.figures().take_while(|other| !std::ptr::eq(*other, figure));
        match earlier.filter(|other| other.name == figure.name).count() {
            0 => format!("{}.svg", figure.name),
            namesakes => format!("{}_{}.svg", figure.name, namesakes + 1),
        }
    }

    /// `origin` says what made the page.
    pub fn write_html(&self, origin: &str, out: &mut impl std::io::Write) -> anyhow::Result<()> {
        Ok(Html { page: self, origin }.write_into(out)?)
    }

    pub fn to_text(&self) -> String {
        let blocks = self.blocks.iter().map(Block::to_text).filter(|text| !text.is_empty());
        blocks.fold(format!("{}\n", self.title), |page, block| page + "\n" + &block)
    }
}
