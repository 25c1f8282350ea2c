//! Scan and Exscan. After the step at distance `d`, a rank's total covers the `2d` ranks that end with it.
#![forbid(unsafe_code)]

use super::elements::{Elements, Reduction};
use super::lane::Lane;
use super::order::doublings;

impl Lane {
    pub(super) async fn scan(&self, how: &Reduction) {
        how.copy(how.input, how.output);
        self.accumulate(how, how.output, |_| {}).await;
    }

    pub(super) async fn exscan(&self, how: &Reduction) {
        let (_keep, total) = how.scratch(how.input.count);
        how.copy(how.input, total);
        let mut first = true;
        let prepend = |earlier| match std::mem::take(&mut first) {
            true => how.copy(earlier, how.output),
            false => how.merge(earlier, how.output, how.output),
        };
        self.accumulate(how, total, prepend).await;
    }

    /// Turns `total` from this rank's input into its inclusive prefix, showing each earlier part to `saw`.
    async fn accumulate(&self, how: &Reduction, total: Elements, mut saw: impl FnMut(Elements)) {
        let (_keep, earlier) = how.scratch(total.count);
        for distance in doublings(self.size()) {
            let later = Some(self.rank() + distance).filter(|&later| later < self.size());
            let send = later.map(|later| self.send(&how.buffer(total), later));
            let Some(source) = self.rank().checked_sub(distance) else {
                self.finish(send).await;
                continue;
            };
            self.receive(&how.buffer(earlier), source).await;
            self.finish(send).await;
            saw(earlier);
            how.merge(earlier, total, total);
        }
    }
}
