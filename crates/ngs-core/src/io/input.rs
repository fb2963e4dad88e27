//! A named stream of bytes: a file, a pipe or stdin.

use std::{
    fs::File,
    io::{self, BufRead, IsTerminal, Read, Seek},
    os::{fd::AsFd, unix::fs::FileExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use flate2::bufread::MultiGzDecoder;
use memmap2::Mmap;

use super::identity::remember_input;
use crate::{bgzf, cli::usage_error, pipeline::Workers};

const BUFFER_BYTES: usize = 1 << 16;
/// The lowest usual limit is 256.
const MOST_OPEN_FILES: usize = 200;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A buffered input that knows its name and can look ahead, even on a pipe.
pub struct Input {
    name: String,
    path: Option<PathBuf>,
    regular: Option<Regular>,
    source: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    consumed: usize,
}

/// A regular file, read by position so that each reader of it has its own place.
#[derive(Clone)]
struct Regular {
    handle: Handle,
    offset: u64,
}

#[derive(Clone)]
enum Handle {
    Open(Arc<File>),
    /// Opened for each read, so that any number of inputs fit the limit on open files.
    Closed(PathBuf),
}

impl Regular {
    fn with_file<T>(&self, action: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        match &self.handle {
            Handle::Open(file) => action(file),
            Handle::Closed(path) => action(&File::open(path)?),
        }
    }
}

impl Read for Regular {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.with_file(|file| file.read_at(buffer, self.offset))?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Input {
    /// Opens `path`, or stdin when it is absent or `-`.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path.filter(|path| *path != Path::new("-")) {
            Some(path) => {
                let name = path.display().to_string();
                let file = File::open(path).with_context(|| format!("{name}: cannot open"))?;
                Ok(Self { path: Some(path.to_owned()), ..Self::from_file(name, file)? })
            }
            None if io::stdin().is_terminal() => {
                Err(usage_error("no input: name a file or pipe one in (--help shows how)"))
            }
            None => Self::from_file("stdin".to_owned(), io::stdin().as_fd().try_clone_to_owned()?.into()),
        }
    }

    /// Opens `path`, where `-` is stdin.
    pub fn open_path(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(Some(path.as_ref()))
    }

    /// Opens one of `count` inputs that are read side by side, within any limit on open files.
    pub fn open_among(path: &Path, count: usize) -> Result<Self> {
        Ok(Self::open_path(path)?.among(count))
    }

    /// Reads an open file from its current place.
    pub fn from_file(name: String, mut file: File) -> Result<Self> {
        let metadata = file.metadata().with_context(|| name.clone())?;
        if metadata.is_dir() {
            bail!("{name}: is a folder, not a file");
        }
        if !metadata.is_file() {
            super::output::enlarge_pipe(&file);
            return Ok(Self::from_reader(name, file));
        }
        remember_input(&metadata);
        let regular = Regular { offset: file.stream_position()?, handle: Handle::Open(Arc::new(file)) };
        Ok(Self { regular: Some(regular.clone()), ..Self::from_reader(name, regular) })
    }

    /// Wraps any reader, such as a child's stdout or bytes in memory.
    pub fn from_reader(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        let source = Box::new(reader);
        Self { name: name.into(), path: None, regular: None, source, buffer: Vec::new(), consumed: 0 }
    }

    /// The name to use in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path that it was opened by; none for stdin.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Whether it is a regular file, which [`Self::reopen`] can read again.
    pub fn is_regular(&self) -> bool {
        self.regular.is_some()
    }

    /// As one of too many inputs, an unread regular file holds a descriptor only while reading.
    pub(crate) fn among(mut self, count: usize) -> Self {
        if let (Some(regular), Some(path), true) = (&mut self.regular, &self.path, count > MOST_OPEN_FILES) {
            regular.handle = Handle::Closed(path.clone());
            self.source = Box::new(regular.clone());
            (self.buffer, self.consumed) = (Vec::new(), 0);
        }
        self
    }

    /// Another reader of a regular file, `offset` bytes from its start.
    pub fn reopen(&self, offset: u64) -> Result<Self> {
        let Some(regular) = &self.regular else { bail!("{}: a pipe cannot be read twice", self.name) };
        let source = Regular { offset: regular.offset + offset, handle: regular.handle.clone() };
        let input = Self::from_reader(self.name.clone(), source);
        Ok(Self { path: self.path.clone(), regular: self.regular.clone(), ..input })
    }

    /// The last `count` bytes of a regular file, or all of a shorter one.
    pub fn tail(&self, count: usize) -> io::Result<Option<Vec<u8>>> {
        let read_tail = |file: &File| {
            let length = file.metadata()?.len();
            let mut tail = vec![0; length.min(count as u64) as usize];
            let start = length - tail.len() as u64;
            file.read_exact_at(&mut tail, start).map(|()| tail)
        };
        self.regular.as_ref().map(|regular| regular.with_file(read_tail)).transpose()
    }

    /// Makes the input readable more than once: a pipe is copied to a nameless temporary file.
    pub fn spooled(mut self) -> Result<Self> {
        if self.is_regular() {
            return Ok(self);
        }
        let mut file = temporary_file()?;
        loop {
            let name = self.name.clone();
            let bytes = self.fill_buf().with_context(|| name.clone())?;
            if bytes.is_empty() {
                break;
            }
            io::Write::write_all(&mut file, bytes)
                .with_context(|| format!("cannot copy {name} to $TMPDIR"))?;
            self.consumed = self.buffer.len();
        }
        file.rewind()?;
        Self::from_file(self.name, file)
    }

    /// Maps all of an unconsumed input, by way of a temporary file if it is not a regular one.
    pub fn map(self) -> Result<Mmap> {
        let input = self.spooled()?;
        let regular = input.regular.as_ref().expect("a spooled input is a regular file");
        let mut options = memmap2::MmapOptions::new();
        options.offset(regular.offset);
        // SAFETY: the map is read-only. Like every tool that maps its input, we rely on the file
        // not being shortened or rewritten during the run.
        let map = regular.with_file(|file| unsafe { options.map(file) });
        map.with_context(|| format!("{}: cannot map", input.name))
    }

    /// The next `count` bytes, without consuming them; fewer only at the end of the input.
    pub fn peek(&mut self, count: usize) -> Result<&[u8]> {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        let missing = count.saturating_sub(self.buffer.len()) as u64;
        let filled = self.source.by_ref().take(missing).read_to_end(&mut self.buffer);
        filled.with_context(|| self.name.clone())?;
        Ok(&self.buffer[..count.min(self.buffer.len())])
    }

    /// The contents of a gzip or BGZF input, told by its first bytes; any other is left as it is.
    pub fn decompressed(self) -> Result<Self> {
        self.decompressed_by(&Workers::new(1))
    }

    /// Like [`Self::decompressed`], with BGZF blocks inflated by `workers`.
    pub fn decompressed_by(mut self, workers: &Workers) -> Result<Self> {
        let head = self.peek(bgzf::HEADER_BYTES)?;
        let (is_gzip, is_bgzf) = (head.starts_with(&GZIP_MAGIC), bgzf::is_block_header(head));
        let (name, path) = (self.name.clone(), self.path.clone());
        let input = match (is_gzip, is_bgzf) {
            (_, true) => Self::from_reader(name, bgzf::Reader::new(self, workers)?),
            (true, _) => Self::from_reader(name, MultiGzDecoder::new(self)),
            _ => return Ok(self),
        };
        Ok(Self { path, ..input })
    }
}

impl Read for Input {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        if self.consumed == self.buffer.len() && target.len() >= BUFFER_BYTES / 4 {
            return self.source.read(target);
        }
        let count = self.fill_buf()?.read(target)?;
        self.consumed += count;
        Ok(count)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.buffer.len() {
            self.buffer.resize(BUFFER_BYTES, 0);
            let count = self.source.read(&mut self.buffer);
            self.buffer.truncate(*count.as_ref().unwrap_or(&0));
            self.consumed = 0;
            count?;
        }
        Ok(&self.buffer[self.consumed..])
    }

    fn consume(&mut self, count: usize) {
        self.consumed += count;
    }
}

/// A file in `$TMPDIR` that has no name, so nothing remains however the process ends.
pub fn temporary_file() -> Result<File> {
    tempfile::tempfile()
        .with_context(|| format!("cannot make a temporary file in {}", std::env::temp_dir().display()))
}

/// The error for input that ends early; `place` reads like "inside record 5".
pub fn cut_off(place: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, format!("cut off {place}"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    struct OneByteAtATime(io::Cursor<Vec<u8>>);

    impl Read for OneByteAtATime {
        fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
            (&mut self.0).take(1).read(target)
        }
    }

    #[test]
    fn gzip_is_recognised_when_a_pipe_delivers_single_bytes() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(b"ACGT").unwrap();
        let pipe = OneByteAtATime(io::Cursor::new(encoder.finish().unwrap()));
        let input = Input::from_reader("pipe", pipe).decompressed().unwrap();
        assert_eq!(io::read_to_string(input).unwrap(), "ACGT");
    }

    #[test]
    fn a_spooled_pipe_keeps_peeked_bytes_and_reads_twice() {
        let mut pipe = Input::from_reader("pipe", &b"abcdef"[..]);
        assert_eq!(pipe.peek(2).unwrap(), b"ab");
        let spooled = pipe.spooled().unwrap();
        assert_eq!(io::read_to_string(spooled.reopen(4).unwrap()).unwrap(), "ef");
        assert_eq!(io::read_to_string(spooled).unwrap(), "abcdef");
    }
}
