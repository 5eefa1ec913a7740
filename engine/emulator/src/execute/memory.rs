//! The lanes' own RAM: interleaved by lane, and copied from the image a page at a time when written.

use crate::RegionKind;
use crate::image::{Area, Image};
use crate::kernels::Kernels;
use crate::row::Row;

const PAGE_WORDS: usize = 32;

/// The written pages of one area. Words are named by their index in it.
pub struct Pages {
    width: usize,
    /// For each page up to the last one written: 0, or its place in `written` plus 1.
    table: Vec<u32>,
    written: Vec<Row>,
}

impl Pages {
    pub fn for_each_area(image: &Image, width: usize) -> Vec<Self> {
        image
            .areas
            .iter()
            .map(|_| Self {
                width,
                table: Vec::new(),
                written: Vec::new(),
            })
            .collect()
    }

    pub fn select(&self, lanes: &[usize]) -> Self {
        let written = self
            .written
            .iter()
            .map(|page| page.select(self.width, lanes))
            .collect();
        Self {
            width: lanes.len(),
            table: self.table.clone(),
            written,
        }
    }

    /// Every lane's copy of a word, unless its page is still the image's.
    #[inline]
    pub fn row(&self, index: usize) -> Option<&[u32]> {
        let place = self.table.get(index / PAGE_WORDS)?.checked_sub(1)?;
        Some(&self.written[place as usize][index % PAGE_WORDS * self.width..][..self.width])
    }

    #[inline]
    pub fn row_mut(&mut self, area: &Area, index: usize) -> &mut [u32] {
        let page = index / PAGE_WORDS;
        if self.table.get(page).is_none_or(|&place| place == 0) {
            self.copy_page(area, page);
        }
        &mut self.written[self.table[page] as usize - 1][index % PAGE_WORDS * self.width..]
            [..self.width]
    }

    #[cold]
    fn copy_page(&mut self, area: &Area, page: usize) {
        debug_assert_eq!(area.kind, RegionKind::Ram);
        let mut copy = Row::zeros(PAGE_WORDS * self.width);
        for (row, &word) in copy
            .chunks_exact_mut(self.width)
            .zip(area.words.iter().skip(page * PAGE_WORDS))
        {
            row.fill(word);
        }
        self.written.push(copy);
        self.table.resize(self.table.len().max(page + 1), 0);
        self.table[page] = self.written.len() as u32;
    }

    #[inline]
    pub fn word(&self, area: &Area, index: usize, lane: usize) -> u32 {
        self.row(index)
            .map_or_else(|| area.first_word(index), |row| row[lane])
    }

    /// Reads each lane's word at its own address. All addresses lie in `span`, and that in the area.
    pub fn gather(
        &self,
        kernels: Kernels,
        area: &Area,
        addresses: &[u32],
        span: (u32, u32),
        to: &mut [u32],
    ) {
        let (first, last) = (area.word_index(span.0), area.word_index(span.1));
        let pages = self
            .table
            .iter()
            .take(last / PAGE_WORDS + 1)
            .skip(first / PAGE_WORDS);
        if last < area.words.len() && pages.copied().all(|place| place == 0) {
            return kernels.gather(to, &area.words, addresses, area.start);
        }
        for (lane, (word, &address)) in to.iter_mut().zip(addresses).enumerate() {
            *word = self.word(area, area.word_index(address), lane);
        }
    }

    pub fn write_bytes(&mut self, area: &Area, mut address: u32, lane: usize, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let word = &mut self.row_mut(area, area.word_index(address))[lane];
            let count = if let (0, Some(whole)) = (address % 4, bytes.first_chunk()) {
                *word = u32::from_le_bytes(*whole);
                4
            } else {
                let mut merged = word.to_le_bytes();
                merged[address as usize % 4] = bytes[0];
                *word = u32::from_le_bytes(merged);
                1
            };
            (address, bytes) = (address.wrapping_add(count), &bytes[count as usize..]);
        }
    }

    pub fn read_bytes(&self, area: &Area, start: u32, lane: usize, to: &mut [u8]) {
        let word = |index| self.word(area, index, lane).to_le_bytes();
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
