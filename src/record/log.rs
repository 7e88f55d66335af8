//! A log file of bounded size.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub struct Log {
    file: File,
    room: u64,
}

impl Log {
    /// Well above what real suites print: results are read from it, and a full log is no pass.
    pub const MOST_BYTES: u64 = 128 << 20;

    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create(path)?, room: Self::MOST_BYTES })
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let kept = &bytes[..bytes.len().min(self.room as usize)];
        self.room -= kept.len() as u64;
        self.file.write_all(kept).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
