//! Notes results that could decide something without a branch, as in `mask & -(length != 37)`.

use super::Tracker;
use crate::flow::shadow::{Origins, Tracked};
use crate::flow::sites::{Comparison, Event, Site, SiteKind};
use crate::probes::stack::combine;

impl Tracker<'_> {
    #[inline]
    pub(super) fn note_choice(&mut self, word: &Tracked, is_condition: bool) {
        let inputs = word.shadow.origins.without(Origins::STATE);
        if inputs == Origins::NONE
            || inputs.without(Origins::LENGTH | Origins::PUBLIC) != Origins::NONE
        {
            return;
        }
        // Most results of public data are no truth values, and there are too many to keep.
        let unknown = word.shadow.unknown();
        let is_truth =
            unknown.count_ones() <= 1 || unknown == u32::MAX && matches!(word.value, 0 | u32::MAX);
        if is_truth && (self.recording || self.recorded_calls_left > 0) {
            self.add_choice(word, is_condition);
        }
    }

    fn add_choice(&mut self, word: &Tracked, is_condition: bool) {
        let (address, recorded) = (self.present.address, self.recording);
        let place = u64::from(address) << 2 | u64::from(recorded) << 1 | u64::from(is_condition);
        let site = self
            .choices
            .entry(combine(self.frames.stack.context(), place));
        let site = site.or_insert_with(|| Site::new(SiteKind::Choice, address, recorded));
        // A third value shows that it is no choice.
        if site.outcomes.len() < 3 {
            site.add(
                Event::new(self.moment, word),
                Some(word.value),
                Comparison::default(),
            );
        }
    }
}
