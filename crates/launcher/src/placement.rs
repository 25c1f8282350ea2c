//! Which CPUs each rank may use. Unless the user asks, no rank is pinned and the machine is not examined.

use std::collections::BTreeSet;

use fastbox_engine::boot::this_host;
use fastbox_engine::diag::ranges;
use fastbox_engine::sys::cores;
use fastbox_engine::sys::topology::{Cpus, Unit, split};

use crate::Result;
use crate::command::Request;
use crate::command::layout::Layout;
use crate::command::rank_file::{Cores, Entry};

/// The CPUs of each rank, or `None` if all ranks inherit the launcher's.
pub fn assign(layout: &Layout, ranks: usize) -> Result<Option<Vec<Cpus>>> {
    if *layout == Layout::default() {
        return Ok(None);
    }
    let usable = match &layout.cpus {
        Some(wanted) => among(&cores::allowed(), wanted, "the list of CPUs")?,
        None => cores::allowed(),
    };
    let cpu = if layout.counts_threads { Unit::Thread } else { Unit::Core };
    let in_turn = |sets: Vec<Cpus>, width| Ok(Some(deal(&[sets], 1, width, ranks)));
    if !layout.entries.is_empty() {
        let place = |rank| {
            let entry = layout.entries.get(rank).ok_or_else(|| format!("rank {rank} has no line"))?;
            listed_cores(entry, &usable, cpu).map_err(|missing| format!("rank {rank} is to run on {missing}"))
        };
        let places = (0..ranks).map(place).collect::<Result<_, String>>();
        return places.map(Some).map_err(|why| failure!(USAGE, "in the rank file, {why}"));
    }
    if let Some(sets) = &layout.listed {
        return in_turn(
            sets.iter().take(ranks).map(|set| among(&usable, set, "--bind-to")).collect::<Result<_>>()?,
            1,
        );
    }
    if let Some(cpus) = layout.cpus.as_ref().filter(|_| layout.is_ordered) {
        return in_turn(cpus.iter().map(|&cpu| vec![cpu]).collect(), layout.width.unwrap_or(1) as usize);
    }
    // Ranks that must share cores are better left to the kernel, as Open MPI leaves them.
    let has_room =
        |unit: &Unit| !matches!(unit, Unit::Thread | Unit::Core) || ranks <= split(&usable, *unit).len();
    let unit =
        layout.bind.or(layout.width.map(|_| cpu)).or(layout.mapped.filter(has_room)).unwrap_or(Unit::Host);
    if unit == Unit::Host && layout.cpus.is_none() {
        return Ok(None);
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

/// `wanted` in ascending order, if all are usable.
fn among(usable: &[usize], wanted: &[usize], origin: &str) -> Result<Cpus> {
    match wanted.iter().find(|cpu| !usable.contains(cpu)) {
        Some(cpu) => Err(failure!(USAGE, "{origin} has CPU {cpu}, but only {} may be used", ranges(usable))),
        None => Ok(usable.iter().copied().filter(|cpu| wanted.contains(cpu)).collect()),
    }
}

/// An error names what this host lacks.
fn listed_cores(entry: &Entry, usable: &[usize], core: Unit) -> Result<Cpus, String> {
    let nth = |all: &[Cpus], number: usize, name: &str| {
        all.get(number).cloned().ok_or_else(|| format!("{name} {number}, but the last is {}", all.len() - 1))
    };
    let mut cpus = BTreeSet::new();
    for Cores { socket, numbers } in &entry.cores {
        let area =
            socket.map_or(Ok(usable.into()), |number| nth(&split(usable, Unit::Socket), number, "socket"))?;
        let cores = split(&area, core);
        for number in numbers.clone().unwrap_or_else(|| (0..cores.len()).collect()) {
            cpus.extend(nth(&cores, number, "core")?);
        }
    }
    Ok(cpus.into_iter().collect())
}

/// What the flags ask for and a job on this host does not get.
pub fn warnings(request: &Request, is_pinned: bool) -> Vec<String> {
    let (mut warnings, layout, ranks) = (Vec::new(), &request.layout, request.size());
    if let Some(order) =
        request.rank_by.as_ref().filter(|order| is_pinned && !matches!(&***order, "slot" | "node"))
    {
        warnings.push(format!(
            "--rank-by {order} is ignored: ranks are numbered in the order in which they are placed"
        ));
    }
    if !is_pinned && layout.bind.is_none() && layout.mapped.is_some_and(|unit| unit != Unit::Host) {
        warnings
            .push(format!("--map-by pins no rank, since {ranks} ranks must share cores; --bind-to would"));
    }
    if request.forbids_oversubscription && ranks > cores::allowed().len() {
        warnings.push(format!(
            "--nooversubscribe is ignored: {ranks} ranks share {} CPUs",
            cores::allowed().len()
        ));
    }
    warnings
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
