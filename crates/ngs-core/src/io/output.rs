//! Output that appears whole or not at all.

use std::{
    fmt,
    fs::{self, File, Permissions},
    io::{self, BufWriter, IsTerminal, Write},
    os::{
        fd::AsFd,
        unix::fs::{FileTypeExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::identity::is_input;
use crate::cli::{
    interrupt::{OnInterrupt, on_interrupt},
    usage_error,
};

const BUFFER_BYTES: usize = 1 << 17;
/// Text has no end marker to withhold, so a failed run ends it in a line that no reader accepts.
const FAILURE_MARK: &[u8] = b"\t[incomplete: the run that wrote this failed]";

/// Whether an output may be shown on a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Lines of text.
    Text,
    /// Anything else.
    Binary,
}

/// The cause inside the error that a write returns when the next stage has stopped reading.
#[derive(Debug)]
pub(crate) struct ReaderLeft;

impl fmt::Display for ReaderLeft {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the output pipe was closed")
    }
}

impl std::error::Error for ReaderLeft {}

/// A buffered output. Unless [`Output::finish`] is called, a file never appears.
pub struct Output {
    name: String,
    content: Content,
    /// Taken when finishing or abandoning.
    writer: Option<BufWriter<File>>,
    staging: Option<Staging>,
    bytes_taken: u64,
}

struct Staging {
    temporary: TempPath,
    target: PathBuf,
    _cleanup: OnInterrupt,
}

impl Output {
    /// Opens `path`, or stdout when it is absent or `-`. FIFOs and devices are written directly.
    pub fn create(path: Option<&Path>, content: Content) -> Result<Self> {
        let (name, file, staging) = match path.filter(|path| *path != Path::new("-")) {
            None => ("stdout".to_owned(), File::from(io::stdout().as_fd().try_clone_to_owned()?), None),
            Some(path) => {
                let name = path.display().to_string();
                refuse_input(path)?;
                let (file, staging) = open(path).with_context(|| format!("{name}: cannot create"))?;
                (name, file, staging)
            }
        };
        if content == Content::Binary && file.is_terminal() {
            return Err(usage_error("the output is binary: pipe it, redirect it, or use -o FILE"));
        }
        enlarge_pipe(&file);
        let writer = Some(BufWriter::with_capacity(BUFFER_BYTES, file));
        Ok(Self { name, content, writer, staging, bytes_taken: 0 })
    }

    /// The name to use in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether another process reads it as it is written.
    pub fn is_pipe(&self) -> bool {
        let metadata = self.writer.as_ref().and_then(|writer| writer.get_ref().metadata().ok());
        metadata.is_some_and(|metadata| metadata.file_type().is_fifo())
    }

    /// Flushes, and gives a file its name.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.writer = None;
        if let Some(Staging { temporary, target, _cleanup }) = self.staging.take() {
            // Inputs may have been opened since this output was.
            refuse_input(&target)?;
            temporary.persist(target).map_err(|failure| self.explain(failure.error))?;
        }
        Ok(())
    }

    fn writer(&mut self) -> &mut BufWriter<File> {
        self.writer.as_mut().expect("taken only when the output is consumed")
    }

    fn explain(&self, error: io::Error) -> io::Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => io::Error::new(io::ErrorKind::BrokenPipe, ReaderLeft),
            kind => io::Error::new(kind, format!("{}: cannot write: {error}", self.name)),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.bytes_taken += bytes.len() as u64;
        self.writer().write_all(bytes).map_err(|error| self.explain(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush().map_err(|error| self.explain(error))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let Some(writer) = self.writer.take() else { return };
        let has_begun = self.bytes_taken > writer.buffer().len() as u64;
        let (mut file, _unwritten) = writer.into_parts();
        if has_begun && self.staging.is_none() && self.content == Content::Text {
            let _ = file.write_all(FAILURE_MARK);
        }
    }
}

fn refuse_input(path: &Path) -> Result<()> {
    if fs::metadata(path).is_ok_and(|file| is_input(&file)) {
        return Err(usage_error(format_args!("{}: is an input; write to another file", path.display())));
    }
    Ok(())
}

fn open(path: &Path) -> io::Result<(File, Option<Staging>)> {
    let existing = fs::metadata(path).ok();
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|d| path.starts_with(d));
    if is_descriptor || existing.as_ref().is_some_and(|file| !file.is_file()) {
        return Ok((File::options().append(true).open(path)?, None));
    }
    // A symbolic link keeps pointing at the new contents.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);
    fs::metadata(folder)?;
    let permissions = existing.map_or(Permissions::from_mode(0o666), |file| file.permissions());
    let staged =
        tempfile::Builder::new().prefix(".phredline-").permissions(permissions).tempfile_in(folder)?;
    let (file, temporary) = staged.into_parts();
    let leftover = temporary.to_path_buf();
    let _cleanup = on_interrupt(move || drop(fs::remove_file(leftover)));
    Ok((file, Some(Staging { temporary, target, _cleanup })))
}

/// Fewer, larger transfers through a pipe cost less CPU. Failure only means that it is no pipe.
pub(super) fn enlarge_pipe(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and this command takes one integer.
    unsafe {
        libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), libc::F_SETPIPE_SZ, 1 << 20);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::Input;

    #[test]
    fn an_unfinished_output_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.txt");
        fs::write(&path, "old").unwrap();
        let mut output = Output::create(Some(&path), Content::Text).unwrap();
        output.write_all(&vec![b'x'; 3 * BUFFER_BYTES]).unwrap();
        drop(output);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn an_input_opened_after_the_output_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("in.txt");
        fs::write(&path, "precious").unwrap();
        let output = Output::create(Some(&path), Content::Text).unwrap();
        let _input = Input::open_path(&path).unwrap();
        assert!(output.finish().unwrap_err().to_string().contains("is an input"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "precious");
    }
}
