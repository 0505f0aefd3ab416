//! The records of an MCAP file, each given out only once it is known to be whole.
//!
//! The `mcap` crate's own reader gives a chunk's records before it has seen their checksum, and
//! cannot tell a power cut's zeros from data.

use mcap::records::{ChunkHeader, Record, op};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;

/// Far above any writer's usual chunk.
const LONGEST_RECORD: u64 = 256 << 20;
/// An opcode and a length.
const RECORD_HEAD: usize = 9;
const DATA_END_BYTES: u64 = RECORD_HEAD as u64 + 4;
const FOOTER_BYTES: u64 = RECORD_HEAD as u64 + 20;

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    /// The file stops early, or runs into zeros.
    #[error("it is cut")]
    Cut,
    #[error("{0}")]
    Damaged(String),
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Cut } else { damaged(error) }
    }
}

pub fn damaged(cause: impl ToString) -> Flaw {
    Flaw::Damaged(cause.to_string())
}

pub struct Container {
    source: BufReader<File>,
    /// The last record outside a chunk.
    body: Vec<u8>,
    /// The open chunk's records, and where the next one starts.
    chunk: Vec<u8>,
    next_in_chunk: usize,
    data_checksum_tried: bool,
    /// Known at the end. A run's log gets its index when the run is over.
    pub indexed: bool,
}

impl Container {
    pub fn open(file: File) -> Result<Self, Flaw> {
        let (mut source, mut magic) = (BufReader::with_capacity(1 << 16, file), Vec::new());
        source.by_ref().take(mcap::MAGIC.len() as u64).read_to_end(&mut magic)?;
        if !mcap::MAGIC.starts_with(&magic) {
            return Err(damaged("it is not an MCAP file"));
        }
        Ok(Self {
            source,
            body: Vec::new(),
            chunk: Vec::new(),
            next_in_chunk: 0,
            data_checksum_tried: false,
            indexed: false,
        })
    }

    /// The metadata of this name, wherever it is. Call it first; reading then starts at the top.
    pub fn metadata(&mut self, name: &str) -> Result<Option<mcap::records::Metadata>, Flaw> {
        let mut passed_data = false;
        while let Some(opcode) = self.next_outside_chunks()? {
            passed_data |= matches!(opcode, op::SCHEMA | op::CHANNEL | op::MESSAGE | op::CHUNK);
            if opcode != op::METADATA {
                continue;
            }
            self.ensure_no_zeros_follow()?;
            if let Record::Metadata(found) = mcap::parse_record(opcode, &self.body).map_err(damaged)?
                && found.name == name
            {
                if passed_data {
                    let top = io::SeekFrom::Start(mcap::MAGIC.len() as u64);
                    self.source
                        .seek(top)
                        .map_err(|_| damaged("its metadata comes last, so save it to a file first"))?;
                }
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The next schema, channel or message, or `None` at a proper end. Most messages of a
    /// channel that `is_ignored` are passed over, which saves parsing them.
    pub fn next(&mut self, is_ignored: impl Fn(u16) -> bool) -> Result<Option<Record<'_>>, Flaw> {
        let (opcode, body) = loop {
            if self.next_in_chunk < self.chunk.len() {
                let (opcode, span) = self.step_in_chunk().ok_or_else(|| damaged("a record runs past its chunk"))?;
                let channel = self.chunk[span.clone()].first_chunk().copied().map(u16::from_le_bytes);
                if matches!(opcode, op::SCHEMA | op::CHANNEL)
                    || (opcode == op::MESSAGE && !channel.is_some_and(&is_ignored))
                {
                    break (opcode, &self.chunk[span]);
                }
                continue;
            }
            match self.next_outside_chunks()? {
                None => return Ok(None),
                Some(op::CHUNK) => self.open_chunk()?,
                Some(opcode @ (op::SCHEMA | op::CHANNEL | op::MESSAGE)) => {
                    if self.body.iter().all(|&byte| byte == 0) {
                        return Err(self.zeros_or("a stretch of it is zeros"));
                    }
                    self.vouch_without_checksum()?;
                    break (opcode, &self.body[..]);
                }
                Some(_) => {}
            }
        };
        mcap::parse_record(opcode, body).map(Some).map_err(damaged)
    }

    fn step_in_chunk(&mut self) -> Option<(u8, std::ops::Range<usize>)> {
        let (opcode, length) = split_head(*self.chunk[self.next_in_chunk..].first_chunk()?);
        let start = self.next_in_chunk + RECORD_HEAD;
        self.next_in_chunk = start.checked_add(length.try_into().ok()?).filter(|&end| end <= self.chunk.len())?;
        Some((opcode, start..self.next_in_chunk))
    }

    fn next_outside_chunks(&mut self) -> Result<Option<u8>, Flaw> {
        let mut head = [0; RECORD_HEAD];
        self.source.read_exact(&mut head)?;
        let (opcode, length) = split_head(head);
        if opcode == 0 {
            return Err(self.zeros_or("a stretch of it is zeros"));
        }
        let mut record = self.source.by_ref().take(length);
        self.body.clear();
        if !matches!(opcode, op::SCHEMA | op::CHANNEL | op::MESSAGE | op::CHUNK | op::METADATA | op::FOOTER) {
            io::copy(&mut record, &mut io::sink())?;
        } else if length <= LONGEST_RECORD {
            record.read_to_end(&mut self.body)?;
        } else {
            return Err(too_long());
        }
        if record.limit() > 0 {
            return Err(Flaw::Cut);
        }
        if opcode != op::FOOTER {
            return Ok(Some(opcode));
        }
        let mut magic = [0; 8];
        self.source.read_exact(&mut magic)?;
        if magic != mcap::MAGIC {
            return Err(self.zeros_or("its footer is wrong"));
        }
        self.indexed = self.body.iter().take(8).any(|&byte| byte != 0);
        Ok(None)
    }

    fn open_chunk(&mut self) -> Result<(), Flaw> {
        self.next_in_chunk = 0;
        let checksum = match mcap::parse_record(op::CHUNK, &self.body) {
            Ok(Record::Chunk { header, data }) => {
                unpack(&header, &data, &mut self.chunk).map(|()| header.uncompressed_crc)
            }
            _ => Err(damaged("a chunk's header is wrong")),
        };
        match checksum {
            Ok(0) => self.vouch_without_checksum(),
            Ok(_) => Ok(()),
            Err(flaw) if self.body.last().is_none_or(|&byte| byte == 0) => Err(self.zeros_or(flaw)),
            Err(flaw) => Err(flaw),
        }
    }

    /// A power cut leaves zeros to the end of the file. Anything else is damage.
    fn zeros_or(&mut self, damage: impl ToString) -> Flaw {
        let only_zeros = self.source.by_ref().bytes().all(|byte| byte.is_ok_and(|byte| byte == 0));
        if only_zeros { Flaw::Cut } else { damaged(damage) }
    }

    /// No record starts with a zero, so one here means that zeros may have eaten into the last.
    fn ensure_no_zeros_follow(&mut self) -> Result<(), Flaw> {
        match self.source.fill_buf()?.first() {
            Some(0) => Err(self.zeros_or("a stretch of it is zeros")),
            _ => Ok(()),
        }
    }

    /// For a record with no checksum of its own. A finished file may have one for all its data.
    fn vouch_without_checksum(&mut self) -> Result<(), Flaw> {
        let first = !std::mem::replace(&mut self.data_checksum_tried, true);
        if first && data_checksum_holds(self.source.get_ref()) == Some(false) {
            return Err(damaged("the checksum over all its data fails"));
        }
        self.ensure_no_zeros_follow()
    }
}

fn split_head([opcode, length @ ..]: [u8; RECORD_HEAD]) -> (u8, u64) {
    (opcode, u64::from_le_bytes(length))
}

fn too_long() -> Flaw {
    damaged(format_args!("a record is over the limit of {} MiB", LONGEST_RECORD >> 20))
}

fn unpack(header: &ChunkHeader, data: &[u8], records: &mut Vec<u8>) -> Result<(), Flaw> {
    let size = header.uncompressed_size;
    if size > LONGEST_RECORD {
        return Err(too_long());
    }
    records.clear();
    let mut fill = |source: &mut dyn Read| source.take(size + 1).read_to_end(records).map_err(damaged);
    match header.compression.as_str() {
        "" => fill(&mut &*data),
        "lz4" => fill(&mut lz4_flex::frame::FrameDecoder::new(data)),
        "zstd" => fill(&mut ruzstd::decoding::StreamingDecoder::new(data).map_err(damaged)?),
        other => Err(damaged(format_args!("it is compressed with \"{other}\"; write it again with zstd, lz4 or none"))),
    }?;
    // A checksum of zero means that the writer gave none.
    let whole = records.len() as u64 == size && [0, crc32fast::hash(records)].contains(&header.uncompressed_crc);
    if whole { Ok(()) } else { Err(damaged("a chunk fails its checksum")) }
}

/// `None` if the file is unfinished, has no such checksum, or is a pipe.
fn data_checksum_holds(file: &File) -> Option<bool> {
    fn bytes_at<const N: usize>(file: &File, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    }
    let footer = file.metadata().ok()?.len().checked_sub(FOOTER_BYTES + mcap::MAGIC.len() as u64)?;
    bytes_at::<8>(file, footer + FOOTER_BYTES).filter(|magic| magic == mcap::MAGIC)?;
    let summary = u64::from_le_bytes(bytes_at(file, footer + RECORD_HEAD as u64)?);
    let data_end = if summary == 0 { footer } else { summary }.checked_sub(DATA_END_BYTES)?;
    bytes_at(file, data_end).filter(|&head| split_head(head) == (op::DATA_END, 4))?;
    let stated = u32::from_le_bytes(bytes_at(file, data_end + RECORD_HEAD as u64)?);
    if stated == 0 {
        return None;
    }
    let (mut hasher, mut block) = (crc32fast::Hasher::new(), vec![0; 1 << 16]);
    for offset in (0..data_end).step_by(block.len()) {
        let part = &mut block[..(data_end - offset).min(1 << 16) as usize];
        file.read_exact_at(part, offset).ok()?;
        hasher.update(part);
    }
    Some(hasher.finalize() == stated)
}
