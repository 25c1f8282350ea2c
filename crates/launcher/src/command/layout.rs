//! What `--bind-to`, `--map-by`, `-N`, `--cpu-set` and `--rankfile` ask for.

use std::path::PathBuf;

use fastbox_engine::sys::cores;
use fastbox_engine::sys::topology::{Cpus, Unit, cpu_list, split};

use super::parse::count;
use super::rank_file;
use crate::Result;

/// Open MPI's modifiers that ask for what happens anyway.
const USUAL: [&str; 8] =
    ["", "oversubscribe", "overload-allowed", "overload", "if-supported", "span", "corecpus", "inherit"];

fn parse_unit(flag: &str, name: &str) -> Result<Unit> {
    Ok(match name {
        "hwthread" | "hwt" | "thread" | "rr" => Unit::Thread,
        "core" | "cores" | "slot" | "seq" => Unit::Core,
        "l1cache" | "l1dcache" | "l1icache" | "l1ucache" => Unit::Cache(1),
        "l2cache" | "l2dcache" | "l2icache" | "l2ucache" => Unit::Cache(2),
        "l3cache" | "l3dcache" | "l3icache" | "l3ucache" => Unit::Cache(3),
        "numa" => Unit::Numa,
        "socket" | "package" => Unit::Socket,
        "node" | "board" | "machine" | "none" => Unit::Host,
        _ => {
            let known = "none, hwthread, core, l1cache, l2cache, l3cache, numa, socket or node";
            return Err(failure!(USAGE, "{flag} has \"{name}\" where it takes {known}"));
        }
    })
}

/// Reads `0-3,8` in the order written.
fn cpus_in_order(flag: &str, text: &str, separator: char) -> Result<Vec<usize>> {
    let bad =
        || failure!(USAGE, "{flag} has \"{text}\" where it takes a list of CPUs such as 0-3{separator}8");
    let ranges = text.split(separator).map(|range| cpu_list(range).ok_or_else(bad));
    Ok(ranges.collect::<Result<Vec<_>>>()?.concat())
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// What each rank is pinned to.
    pub bind: Option<Unit>,
    /// How many of those each rank gets.
    pub width: Option<u32>,
    /// Consecutive ranks go to different ones of these.
    pub spread: Option<Unit>,
    /// This many consecutive ranks go to each such unit.
    pub per_unit: Option<(u32, Unit)>,
    /// The unit of `--map-by`, to which ranks are pinned unless a flag names another.
    pub mapped: Option<Unit>,
    /// The CPUs to use, as written.
    pub cpus: Option<Vec<usize>>,
    /// Ranks take those in turn.
    pub is_ordered: bool,
    /// `width` counts hardware threads, not cores.
    pub counts_threads: bool,
    /// Ranks take these sets in turn.
    pub listed: Option<Vec<Cpus>>,
    pub rank_file: Option<PathBuf>,
    /// What that file says, once it has been read.
    pub entries: Vec<rank_file::Entry>,
}

impl Layout {
    /// Reads `core`, Hydra's `core:2` and `user:0+2,1`, or Open MPI's `core:overload-allowed` and `cpu-list:ordered`.
    /// Returns the modifiers that mean nothing here.
    pub(super) fn bind_to(&mut self, text: &str) -> Result<Vec<String>> {
        let text = text.to_lowercase();
        if let Some(list) = text.strip_prefix("user:") {
            self.listed =
                Some(list.split(',').map(|set| cpus_in_order("--bind-to", set, '+')).collect::<Result<_>>()?);
            return Ok(Vec::new());
        }
        let mut parts = text.split([':', ',']);
        match parts.next().unwrap_or_default() {
            "cpu-list" | "cpulist" => {}
            unit => self.bind = Some(parse_unit("--bind-to", unit)?),
        }
        self.modify("--bind-to", parts)
    }

    /// Reads `socket`, `ppr:2:socket`, `pe-list=0,2` or `rankfile`, and modifiers such as `:PE=2`. Returns the same.
    pub(super) fn map_by(&mut self, written: &str) -> Result<Vec<String>> {
        const RANK_FILE: &str = "rankfile:file=";
        if written.get(..RANK_FILE.len()).is_some_and(|start| start.eq_ignore_ascii_case(RANK_FILE)) {
            let mut parts = written[RANK_FILE.len()..].split(':');
            self.rank_file = parts.next().map(PathBuf::from);
            return self.modify("--map-by", parts);
        }
        let text = written.to_lowercase();
        let has_list = |part: &str| part.starts_with("pe-list=");
        let mut parts =
            text.split(':').flat_map(|part| part.split(move |c| c == ',' && !has_list(part))).peekable();
        let mut unit = parts.next_if(|first| !has_list(first)).unwrap_or_default();
        match unit {
            "" => return self.modify("--map-by", parts),
            "ppr" => {
                let ranks = count("the number in --map-by ppr", parts.next().unwrap_or_default())?;
                unit = parts.next().unwrap_or_default();
                self.per_unit = Some((ranks, parse_unit("--map-by", unit)?));
            }
            _ => self.spread = Some(parse_unit("--map-by", unit)?),
        }
        // These two only say in which order hosts are filled.
        self.mapped = Some(parse_unit("--map-by", unit)?).filter(|_| !matches!(unit, "slot" | "seq"));
        self.modify("--map-by", parts)
    }

    fn modify<'a>(&mut self, flag: &str, modifiers: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
        let mut unknown = Vec::new();
        for modifier in modifiers.map(str::to_lowercase) {
            match modifier.split_once('=').unwrap_or((&modifier, "")) {
                ("pe", width) => self.width = Some(count(&format!("PE in {flag}"), width)?),
                ("pe-list", list) => self.cpu_set(flag, list)?,
                ("ordered", "") => self.is_ordered = true,
                ("hwtcpus", "") => self.counts_threads = true,
                (number, "") if flag == "--bind-to" && number.starts_with(|c: char| c.is_ascii_digit()) => {
                    self.width = Some(count("the number in --bind-to", number)?);
                }
                (word, "") if USUAL.contains(&word) => {}
                _ => unknown.push(modifier),
            }
        }
        Ok(unknown)
    }

    pub(super) fn cpu_set(&mut self, flag: &str, list: &str) -> Result {
        self.cpus = Some(cpus_in_order(flag, list.trim(), ',')?);
        Ok(())
    }

    /// Where the count is for a part of a host, other hosts are taken to be like this one.
    pub fn ranks_per_host(&self) -> Option<u32> {
        let (ranks, unit) = self.per_unit?;
        Some(ranks.saturating_mul(split(&cores::allowed(), unit).len() as u32))
    }
}
