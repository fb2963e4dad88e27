//! Numbered lines of a text format.

use std::{
    fmt::Display,
    io::{BufRead, Read},
};

use anyhow::{Context, Error, Result, anyhow};

use super::Input;

/// Room for a record of a 100 Mb read, or of a million samples.
pub const LONGEST_LINE: u64 = 1 << 28;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Reads lines without their LF or CRLF. A last line with no line end means the input was cut off.
pub struct Lines {
    input: Input,
    line: Vec<u8>,
    number: u64,
    needs_final_newline: bool,
}

impl Lines {
    /// Reads `input` as it is; call [`Input::decompressed`] first where gzip is welcome.
    pub fn new(input: Input) -> Self {
        Self { input, line: Vec::new(), number: 0, needs_final_newline: true }
    }

    /// Accepts a last line with no line end, for formats that people type.
    pub fn without_final_newline(self) -> Self {
        Self { needs_final_newline: false, ..self }
    }

    /// Moves to the next line; false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        let read = self.input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line);
        let length = read.with_context(|| self.place())?;
        if length == 0 {
            self.number -= 1;
            return Ok(false);
        }
        if self.line.pop_if(|byte| *byte == b'\n').is_none() {
            if length as u64 == LONGEST_LINE {
                return Err(self.error("longer than the limit of 256 MB"));
            } else if self.needs_final_newline {
                return Err(self.error("cut off: the last line has no line end"));
            }
        }
        self.line.pop_if(|byte| *byte == b'\r');
        if self.number == 1 && self.line.starts_with(BYTE_ORDER_MARK) {
            self.line.drain(..BYTE_ORDER_MARK.len());
        }
        Ok(true)
    }

    /// The current line.
    pub fn line(&self) -> &[u8] {
        &self.line
    }

    /// The current line's number, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The input, positioned after the current line.
    pub fn input_mut(&mut self) -> &mut Input {
        &mut self.input
    }

    /// The input's name.
    pub fn name(&self) -> &str {
        self.input.name()
    }

    /// The input's name and the current line's number, for a message.
    pub fn place(&self) -> String {
        format!("{}: line {}", self.input.name(), self.number)
    }

    /// An error at the current line.
    pub fn error(&self, cause: impl Display) -> Error {
        anyhow!("{}: {cause}", self.place())
    }
}
