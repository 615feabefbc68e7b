//! The memory of a stopped process, cached because a stop reads the same few places many times.

use std::cell::RefCell;
use std::fs::File;
use std::os::unix::fs::FileExt;

use rustc_hash::FxHashMap;

/// Divides the page size, so that a chunk is readable as a whole or not at all.
const CHUNK: usize = 2048;

pub struct Memory<'d> {
    file: &'d File,
    chunks: RefCell<FxHashMap<u64, Option<Vec<u8>>>>,
}

impl<'d> Memory<'d> {
    pub fn new(file: &'d File) -> Self {
        Memory { file, chunks: RefCell::default() }
    }

    pub fn read(&self, mut address: u64, mut into: &mut [u8]) -> Option<()> {
        let mut chunks = self.chunks.borrow_mut();
        while !into.is_empty() {
            let offset = address as usize % CHUNK;
            let chunk = chunks.entry(address - offset as u64).or_insert_with_key(|&start| {
                let mut chunk = vec![0; CHUNK];
                self.file.read_exact_at(&mut chunk, start).is_ok().then_some(chunk)
            });
            let part = into.split_off_mut(..into.len().min(CHUNK - offset))?;
            part.copy_from_slice(&chunk.as_ref()?[offset..][..part.len()]);
            address += part.len() as u64;
        }
        Some(())
    }

    pub fn number(&self, address: u64, size: usize) -> Option<u64> {
        let mut bytes = [0; 8];
        self.read(address, bytes.get_mut(..size)?)?;
        Some(u64::from_le_bytes(bytes))
    }
}
