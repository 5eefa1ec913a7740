//! The bench's side of the handshakes. Every lane has its own place in each stream.

use std::ops::Range;

use crate::circuit::{Channel, Net};
use crate::machine::Machine;
use crate::random::LaneRandom;
use crate::run::Stream;
use crate::word::{Block, LANES, Word, block_of, keep_loop_scalar, transpose, value_in};

/// For each word of a stream, the lanes that have reached it. Lanes in step cost a single entry.
struct Places {
    lanes_at: Vec<Word>,
    ending_at: Vec<Word>,
    occupied: Range<usize>,
    ended: Word,
}

impl Places {
    fn new(lengths: &[u32]) -> Self {
        let longest = lengths.iter().max().map_or(0, |&words| words as usize);
        let mut ending_at = vec![Word::ZERO; longest + 1];
        for (lane, &words) in lengths.iter().enumerate() {
            ending_at[words as usize] = ending_at[words as usize] | Word::of_lanes([lane]);
        }
        let ended = ending_at[0] | Word::of_lanes(lengths.len()..LANES);
        let mut lanes_at = vec![Word::ZERO; longest + 1];
        lanes_at[0] = !ended;
        Self {
            lanes_at,
            ending_at,
            occupied: 0..longest.min(1),
            ended,
        }
    }

    #[inline(always)]
    fn advance(&mut self, moving: Word) {
        for place in self.occupied.clone().rev() {
            let leaving = self.lanes_at[place] & moving;
            let ending = leaving & self.ending_at[place + 1];
            self.lanes_at[place] = self.lanes_at[place] ^ leaving;
            self.lanes_at[place + 1] = self.lanes_at[place + 1] | (leaving ^ ending);
            self.ended = self.ended | ending;
        }
        self.occupied.end += usize::from(self.lanes_at[self.occupied.end].any());
        while !self.occupied.is_empty() && !self.lanes_at[self.occupied.start].any() {
            self.occupied.start += 1;
        }
    }

    fn words_moved(&self, lane: usize, length: u32) -> u32 {
        let place = self
            .occupied
            .clone()
            .find(|&place| self.lanes_at[place].lane(lane));
        place.map_or(length, |place| place as u32)
    }
}

/// Feeds `pdi` or `sdi`. As the API demands, a word on offer stays until it is taken.
pub struct Source<'a> {
    channel: &'a Channel,
    lengths: &'a [u32],
    bits: Vec<Word>,
    places: Places,
    waiting: Word,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn new(channel: &'a Channel, stream: Stream<'a>) -> Self {
        let bits = planes_of(stream);
        Self {
            channel,
            lengths: stream.words,
            bits,
            places: Places::new(stream.words),
            waiting: Word::ZERO,
        }
    }

    /// While a lane pauses, its bus carries the complement of the next word, which a right core ignores.
    #[inline(always)]
    pub fn offer(&mut self, machine: &mut Machine, willing: Word) {
        let valid = (self.waiting | willing) & !self.places.ended;
        let paused = !valid & !self.places.ended;
        let width = self.channel.data.len();
        machine.drive(self.channel.valid, valid);
        for (bit, &net) in self.channel.data.iter().enumerate() {
            let mut value = paused;
            for place in self.places.occupied.clone() {
                value = value ^ (self.bits[place * width + bit] & self.places.lanes_at[place]);
                keep_loop_scalar();
            }
            machine.drive(net, value);
        }
    }

    /// Returns the lanes whose word the core takes at the coming edge.
    #[inline(always)]
    pub fn hand_over(&mut self, machine: &Machine) -> Word {
        let valid = machine.get(self.channel.valid);
        let taken = valid & machine.get(self.channel.ready);
        self.waiting = valid ^ taken;
        if taken.any() {
            self.places.advance(taken);
        }
        taken
    }

    pub fn words_moved(&self, lane: usize) -> u32 {
        self.places.words_moved(lane, self.lengths[lane])
    }
}

/// Collects `do`.
pub struct Sink<'a> {
    channel: &'a Channel,
    last: Option<Net>,
    lengths: &'a [u32],
    bits: Vec<Word>,
    places: Places,
    pub finished: Word,
}

impl<'a> Sink<'a> {
    /// A lane is finished after its number of words, or after a word that comes with `last`.
    pub fn new(channel: &'a Channel, last: Option<Net>, lengths: &'a [u32]) -> Self {
        let places = Places::new(lengths);
        let bits = vec![
            Word::ZERO;
            ((places.lanes_at.len() - 1) * channel.data.len()).next_multiple_of(32)
        ];
        Self {
            channel,
            last,
            lengths,
            bits,
            finished: places.ended,
            places,
        }
    }

    /// Returns the lanes that deliver a word at the coming edge.
    #[inline(always)]
    pub fn collect(&mut self, machine: &Machine) -> Word {
        let delivering =
            machine.get(self.channel.valid) & machine.get(self.channel.ready) & !self.finished;
        if delivering.any() {
            for place in self.places.occupied.clone() {
                let lanes = self.places.lanes_at[place] & delivering;
                let bits = &mut self.bits[place * self.channel.data.len()..];
                for (bit, &net) in bits.iter_mut().zip(&self.channel.data) {
                    *bit = *bit | (machine.get(net) & lanes);
                    keep_loop_scalar();
                }
            }
            self.places.advance(delivering);
            let last = self.last.map_or(Word::ZERO, |net| machine.get(net));
            self.finished = self.finished | self.places.ended | (delivering & last);
        }
        delivering
    }

    pub fn words_moved(&self, lane: usize) -> u32 {
        self.places.words_moved(lane, self.lengths[lane])
    }

    /// Returns `row_bytes` for each lane in use.
    #[inline(always)]
    pub fn rows(&self, row_bytes: usize) -> Vec<u8> {
        rows_of(&self.bits, self.lengths.len(), row_bytes)
    }
}

/// Returns a word for each bit of the rows, the first byte's top bit first.
#[inline(always)]
pub fn planes_of(stream: Stream) -> Vec<Word> {
    let mut bits = Vec::with_capacity(8 * stream.row_bytes.next_multiple_of(4));
    for start in (0..stream.row_bytes).step_by(4) {
        let mut block = block_of(|lane| stream.four_bytes(lane, start));
        transpose(&mut block);
        bits.extend(block.iter().rev());
    }
    bits.truncate(8 * stream.row_bytes);
    bits
}

/// The reverse of `planes_of`, for whole blocks of planes.
#[inline(always)]
pub fn rows_of(bits: &[Word], lanes: usize, row_bytes: usize) -> Vec<u8> {
    let mut rows = vec![0; lanes * row_bytes];
    for (planes, start) in bits.chunks_exact(32).zip((0..row_bytes).step_by(4)) {
        let mut block: Block = std::array::from_fn(|bit| planes[31 - bit]);
        transpose(&mut block);
        for (lane, row) in rows.chunks_exact_mut(row_bytes).enumerate() {
            let bytes = value_in(&block, lane).to_be_bytes();
            match row[start..].first_chunk_mut() {
                Some(whole) => *whole = bytes,
                None => row[start..].copy_from_slice(&bytes[..row_bytes - start]),
            }
        }
    }
    rows
}

/// Feeds `rdi` with a fresh word after each one that is taken, or with zeros if it has no generator.
pub struct RandomSource<'a> {
    pub channel: &'a Channel,
    pub random: Option<LaneRandom>,
}

impl RandomSource<'_> {
    #[inline(always)]
    pub fn offer(&mut self, machine: &mut Machine, willing: Word) {
        let waiting = machine.get(self.channel.valid) & !machine.get(self.channel.ready);
        machine.drive(self.channel.valid, waiting | willing);
        let Some(random) = &mut self.random else {
            return;
        };
        for nets in self.channel.data.chunks(32) {
            for (&net, fresh) in nets.iter().zip(&random.planes()) {
                machine.drive(net, waiting.select(machine.get(net), *fresh));
            }
        }
    }
}

/// Decides in which lanes `pdi`, `sdi`, `rdi` and `do` are willing: single pauses, and bursts of about eight.
pub struct Stalls {
    random: LaneRandom,
    in_burst: [Word; 4],
}

impl Stalls {
    pub fn new(random: LaneRandom) -> Self {
        Self {
            random,
            in_burst: [Word::ZERO; 4],
        }
    }

    #[inline(always)]
    pub fn willing(&mut self) -> [Word; 4] {
        let planes = self.random.planes();
        std::array::from_fn(|port| {
            let coins = &planes[8 * port..];
            let burst = &mut self.in_burst[port];
            *burst = *burst ^ (coins[0] & coins[1] & coins[2] & (*burst | coins[3]));
            !*burst & (coins[4] | coins[5])
        })
    }
}
