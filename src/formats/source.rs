use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

/// A header is thousands of small reads in a few places, and in a browser each read costs as much as a block.
const BLOCK_BYTES: usize = 1 << 15;
const BLOCKS: usize = 16;

trait Stream: Read + Seek + Send {}
impl<R: Read + Seek + Send> Stream for R {}

struct Cache {
    stream: Box<dyn Stream>,
    /// Each with its offset, the last used first.
    blocks: VecDeque<(u64, Vec<u8>)>,
}

/// A file of any size, read by byte range through a small cache. Each clone has its own position.
#[derive(Clone)]
pub struct Source {
    cache: Arc<Mutex<Cache>>,
    size: u64,
    position: u64,
}

impl Source {
    pub fn new(mut stream: impl Read + Seek + Send + 'static) -> io::Result<Self> {
        let size = stream.seek(SeekFrom::End(0))?;
        let cache = Cache { stream: Box::new(stream), blocks: VecDeque::new() };
        Ok(Self { cache: Arc::new(Mutex::new(cache)), size, position: 0 })
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn fill(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        Self { position: offset, ..self.clone() }.read_exact(out)
    }
}

impl Read for Source {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        let Cache { stream, blocks } = &mut *self.cache.lock().expect("no reader has panicked");
        let count = if out.len() >= BLOCK_BYTES {
            stream.seek(SeekFrom::Start(self.position))?;
            stream.read(out)?
        } else {
            let start = self.position - self.position % BLOCK_BYTES as u64;
            let block = match blocks.iter().position(|block| block.0 == start).and_then(|at| blocks.remove(at)) {
                Some((_, block)) => block,
                None => {
                    let mut block = vec![0; (self.size - start).min(BLOCK_BYTES as u64) as usize];
                    stream.seek(SeekFrom::Start(start))?;
                    stream.read_exact(&mut block)?;
                    block
                }
            };
            blocks.push_front((start, block));
            blocks.truncate(BLOCKS);
            (&blocks[0].1[(self.position - start) as usize..]).read(out)?
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
