//! Which CPUs each rank may use. Unless the user asks, no rank is pinned and the machine is not examined.

use fastbox_engine::boot::this_host;
use fastbox_engine::diag::ranges;
use fastbox_engine::sys::cores;
use fastbox_engine::sys::topology::{Cpus, Unit, split};

use crate::Result;
use crate::command::Request;
use crate::command::layout::Layout;

/// The CPUs of each rank, or `None` if all ranks inherit the launcher's.
pub fn assign(layout: &Layout, ranks: usize) -> Result<Option<Vec<Cpus>>> {
    let unit = layout.bind.unwrap_or(if layout.width.is_some() { Unit::Core } else { Unit::Host });
    if unit == Unit::Host && layout.cpus.is_none() {
        return Ok(None);
    }
    let mut usable = cores::allowed();
    if let Some(wanted) = &layout.cpus {
        if let Some(cpu) = wanted.iter().find(|cpu| !usable.contains(cpu)) {
            return Err(failure!(USAGE, "--cpu-set has CPU {cpu}, but only {} may be used", ranges(&usable)));
        }
        usable.clone_from(wanted);
    }
    let (run, area) = layout.per_unit.unwrap_or((1, layout.spread.unwrap_or(Unit::Host)));
    let width = layout.width.unwrap_or(1) as usize;
    // Areas too small for one rank's share, as with `--map-by core:PE=2`, do not steer anything.
    let mut areas: Vec<_> = split(&usable, area).iter().map(|area| split(area, unit)).collect();
    let units = split(&usable, unit);
    if areas.iter().any(|area| area.len() < width) || areas.len() > units.len() {
        areas = vec![units];
    }
    Ok(Some(deal(&areas, run as usize, width, ranks)))
}

/// Gives `run` ranks to each area in turn, and each rank the area's next `width` units, wrapping around.
fn deal(areas: &[Vec<Cpus>], run: usize, width: usize, ranks: usize) -> Vec<Cpus> {
    let mut next = vec![0; areas.len()];
    let share = |rank: usize| {
        let area = rank / run % areas.len();
        let (units, first) = (&areas[area], next[area]);
        let width = width.min(units.len());
        next[area] = (first + width) % units.len();
        let mut cpus: Cpus = units.iter().cycle().skip(first).take(width).flatten().copied().collect();
        cpus.sort_unstable();
        cpus
    };
    (0..ranks).map(share).collect()
}

/// The text of `--display-map`.
pub fn map(request: &Request, cpus: Option<&[Cpus]>) -> String {
    let programs = request.programs.iter().flat_map(|program| (0..program.ranks).map(move |_| program));
    let mut text = format!("{} ranks on {}", request.size(), this_host());
    for (rank, program) in programs.enumerate() {
        let place = cpus.map_or("not pinned".into(), |cpus| format!("on CPUs {}", ranges(&cpus[rank])));
        text += &format!("\n  rank {rank}: {}, {place}", program.words[0].display());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_dealt_over_sockets_and_wrap_around() {
        let sockets = [vec![vec![0, 4], vec![1, 5]], vec![vec![2, 6], vec![3, 7]]];
        let text = |run, width, ranks| {
            deal(&sockets, run, width, ranks).iter().map(|c| ranges(c)).collect::<Vec<_>>()
        };
        assert_eq!(text(1, 1, 5), ["0,4", "2,6", "1,5", "3,7", "0,4"]);
        assert_eq!(text(2, 1, 4), ["0,4", "1,5", "2,6", "3,7"]);
        assert_eq!(text(1, 2, 2), ["0-1,4-5", "2-3,6-7"]);
    }
}
