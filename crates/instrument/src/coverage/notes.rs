//! Writes gcov's `.gcno` file, in the format of GCC 11, which is the one that clang's run-time library counts in.

/// `B11*`
pub const VERSION: u32 = 0x4231_312a;
const MAGIC: u32 = u32::from_be_bytes(*b"gcno");
const FUNCTION: u32 = 0x0100_0000;
const BLOCKS: u32 = 0x0141_0000;
const ARCS: u32 = 0x0143_0000;
const LINES: u32 = 0x0145_0000;

/// Two blocks that hold no code come before the function's own.
pub const ENTRY: u32 = 0;
pub const EXIT: u32 = 1;
pub const FIRST_BLOCK: u32 = 2;

/// A function's control-flow graph.
pub struct Graph {
    pub name: String,
    pub file: Vec<u8>,
    pub line: u32,
    pub is_artificial: bool,
    pub blocks: Vec<Node>,
}

#[derive(Default)]
pub struct Node {
    /// The number of each successor.
    pub arcs: Vec<u32>,
    /// Runs of lines, each in one file.
    pub lines: Vec<(Vec<u8>, Vec<u32>)>,
}

#[derive(Default)]
struct Words(Vec<u8>);

impl Words {
    fn words(&mut self, words: &[u32]) -> &mut Self {
        self.0.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        self
    }

    fn string(&mut self, text: &[u8]) -> &mut Self {
        self.words(&[text.len() as u32 / 4 + 1]).0.extend(text.iter().chain(&[0; 4][text.len() % 4..]));
        self
    }

    fn record(&mut self, tag: u32, write: impl FnOnce(&mut Words) -> &mut Words) {
        let mut contents = Words::default();
        write(&mut contents);
        self.words(&[tag, contents.0.len() as u32 / 4]).0.extend(contents.0);
    }
}

/// The file, and the stamp by which counts are known to belong to it. The stamp is each function's checksums too.
pub fn write(graphs: &[Graph]) -> (Vec<u8>, u32) {
    let [a, b, c, d, ..] = md5::compute(stamped(graphs, 0)).0;
    let stamp = u32::from_le_bytes([a, b, c, d]);
    (stamped(graphs, stamp), stamp)
}

fn stamped(graphs: &[Graph], stamp: u32) -> Vec<u8> {
    let mut out = Words::default();
    out.words(&[MAGIC, VERSION, stamp]).string(b".").words(&[0]);
    for (number, Graph { name, file, line, is_artificial, blocks }) in (0..).zip(graphs) {
        let own_lines = blocks.iter().flat_map(|block| &block.lines).filter(|run| run.0 == *file);
        let last_line = own_lines.flat_map(|run| &run.1).fold(line, Ord::max);
        out.record(FUNCTION, |out| {
            out.words(&[number, stamp, stamp]).string(name.as_bytes()).words(&[u32::from(*is_artificial)]);
            out.string(file).words(&[*line, 0, *last_line, 0])
        });
        out.record(BLOCKS, |out| out.words(&[blocks.len() as u32]));
        for (number, block) in (0..).zip(blocks).filter(|(_, block)| !block.arcs.is_empty()) {
            out.record(ARCS, |out| block.arcs.iter().fold(out.words(&[number]), |out, &to| out.words(&[to, 0])));
        }
        for (number, block) in (0..).zip(blocks).filter(|(_, block)| !block.lines.is_empty()) {
            out.record(LINES, |out| {
                let runs = block.lines.iter();
                runs.fold(out.words(&[number]), |out, (file, lines)| out.words(&[0]).string(file).words(lines))
                    .words(&[0, 0])
            });
        }
    }
    out.words(&[0, 0]);
    out.0
}
