//! The lanes' own RAM, which is copied from the image a page at a time when written.

use crate::RegionKind;
use crate::image::{Area, Image};
use crate::kernels::Kernels;
use crate::pool::{Pool, Word};

const PAGE_WORDS: usize = 32;

/// The written pages of one area. Words are named by their index in it.
#[derive(Default)]
pub struct Pages {
    /// For each page up to the last one written: 0, or its place in `written` plus 1.
    table: Vec<u32>,
    written: Vec<[Word; PAGE_WORDS]>,
}

impl Pages {
    pub fn for_each_area(image: &Image) -> Vec<Self> {
        image.areas.iter().map(|_| Self::default()).collect()
    }

    /// The same memory for some of the lanes, whose pool this is.
    pub fn adopted_by(&self, pool: &mut Pool) -> Self {
        let pages = self.written.iter();
        Self {
            table: self.table.clone(),
            written: pages
                .map(|page| page.map(|word| pool.adopt(word)))
                .collect(),
        }
    }

    #[inline]
    pub fn word(&self, area: &Area, index: usize) -> Word {
        match self.table.get(index / PAGE_WORDS) {
            Some(&place @ 1..) => self.written[place as usize - 1][index % PAGE_WORDS],
            _ => Word::same(area.first_word(index)),
        }
    }

    #[inline]
    pub fn cell(&mut self, area: &Area, index: usize) -> &mut Word {
        let page = index / PAGE_WORDS;
        if self.table.get(page).is_none_or(|&place| place == 0) {
            self.copy_page(area, page);
        }
        &mut self.written[self.table[page] as usize - 1][index % PAGE_WORDS]
    }

    #[cold]
    fn copy_page(&mut self, area: &Area, page: usize) {
        debug_assert_eq!(area.kind, RegionKind::Ram);
        self.written.push(std::array::from_fn(|offset| {
            Word::same(area.first_word(page * PAGE_WORDS + offset))
        }));
        self.table.resize(self.table.len().max(page + 1), 0);
        self.table[page] = self.written.len() as u32;
    }

    /// Reads each lane's word at its own address. All addresses lie in `span`, and that in the area.
    pub fn gather(
        &self,
        kernels: Kernels,
        pool: &mut Pool,
        area: &Area,
        addresses: Word,
        span: (u32, u32),
    ) -> Word {
        let (first, last) = (area.word_index(span.0), area.word_index(span.1));
        let pages = self
            .table
            .iter()
            .take(last / PAGE_WORDS + 1)
            .skip(first / PAGE_WORDS);
        if last < area.words.len() && pages.copied().all(|place| place == 0) {
            return pool.make(|to, pool| {
                let addresses = pool.row(addresses).expect("the addresses differ");
                kernels.gather(to, &area.words, addresses, area.start);
            });
        }
        pool.collect(|lane, pool| {
            let index = area.word_index(pool.lane(addresses, lane));
            pool.lane(self.word(area, index), lane)
        })
    }

    /// `bytes` gives what each lane writes, and is asked for lane 0 alone if all write the same.
    pub fn write_bytes<'a>(
        &mut self,
        pool: &mut Pool,
        area: &Area,
        start: u32,
        all_alike: bool,
        bytes: impl Fn(usize) -> &'a [u8],
    ) {
        let (length, mut done) = (bytes(0).len(), 0);
        while done < length {
            let address = start + done as u32;
            let (cell, skipped) = (
                self.cell(area, area.word_index(address)),
                address as usize % 4,
            );
            let (old, count) = (*cell, (4 - skipped).min(length - done));
            let merged = |lane: usize, pool: &Pool| {
                let new = &bytes(lane)[done..][..count];
                u32::from_le_bytes(new.try_into().unwrap_or_else(|_| {
                    let mut word = pool.lane(old, lane).to_le_bytes();
                    word[skipped..][..count].copy_from_slice(new);
                    word
                }))
            };
            let new = if all_alike && (count == 4 || old.number().is_some()) {
                Word::same(merged(0, pool))
            } else {
                pool.collect(merged)
            };
            pool.put(cell, new);
            pool.end_cycle();
            done += count;
        }
    }

    pub fn read_bytes(&self, pool: &Pool, area: &Area, start: u32, lane: usize, to: &mut [u8]) {
        let word = |index| pool.lane(self.word(area, index), lane).to_le_bytes();
        let (first, skipped) = (area.word_index(start), start as usize % 4);
        let (head, rest) = to.split_at_mut(to.len().min(4 - skipped));
        head.copy_from_slice(&word(first)[skipped..][..head.len()]);
        let (words, tail) = rest.as_chunks_mut();
        for (index, bytes) in (first + 1..).zip(words.iter_mut()) {
            *bytes = word(index);
        }
        tail.copy_from_slice(&word(first + 1 + words.len())[..tail.len()]);
    }
}
