//! Watches for a CPU that the job could use but that idles, and notes it in a rank's spool.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use fastbox_engine::diag::profile::layout::Header;
use fastbox_engine::sys::{cores, usage};

/// The kernel counts idle time in hundredths of a second.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

pub struct IdleWatch {
    began: Instant,
    next_look: Instant,
    /// Each usable CPU's idle time and whole time at the start.
    first: BTreeMap<usize, (u64, u64)>,
}

impl IdleWatch {
    pub fn new() -> Self {
        let cpus = usage::unbind();
        // Under a quota, an idle CPU is no help.
        let is_free = cores::usable(&cpus) == cpus.len();
        let times = usage::idle_times().into_iter().filter(|(cpu, ..)| is_free && cpus.contains(cpu));
        let (began, first) = (Instant::now(), times.map(|(cpu, idle, all)| (cpu, (idle, all))).collect());
        Self { began, next_look: began + SHORTEST_PAUSE, first }
    }

    /// Returns the time until the next look. Looks get rarer as the job goes on.
    pub fn look(&mut self, spool: &File) -> Duration {
        let now = Instant::now();
        if now >= self.next_look {
            self.next_look = now + SHORTEST_PAUSE.max((now - self.began) / 8);
            let share = |(cpu, idle, all): (usize, u64, u64)| {
                let &(first_idle, first_all) = self.first.get(&cpu)?;
                Some((
                    (1000 * idle.saturating_sub(first_idle)).checked_div(all.checked_sub(first_all)?)?,
                    cpu as u64,
                ))
            };
            let (share, cpu) = usage::idle_times().into_iter().filter_map(share).max().unwrap_or_default();
            for (position, value) in [
                (Header::position(|it| it.idlest_cpu()), cpu),
                (Header::position(|it| it.idle_share()), share),
            ] {
                // The finding is all that would be lost.
                _ = spool.write_all_at(&value.to_ne_bytes(), 8 * position as u64);
            }
        }
        self.next_look - now
    }
}
