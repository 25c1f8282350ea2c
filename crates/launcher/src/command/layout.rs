//! What `--bind-to`, `--map-by`, `-N` and `--cpu-set` ask for.

use fastbox_engine::sys::cores;
use fastbox_engine::sys::topology::{Unit, split};

use super::parse::count;
use crate::Result;

fn parse_unit(flag: &str, name: &str) -> Result<Unit> {
    Ok(match name {
        "hwthread" | "hwt" | "thread" => Unit::Thread,
        "core" | "cores" | "slot" | "seq" => Unit::Core,
        "l1cache" => Unit::Cache(1),
        "l2cache" => Unit::Cache(2),
        "l3cache" => Unit::Cache(3),
        "numa" => Unit::Numa,
        "socket" | "package" => Unit::Socket,
        "node" | "board" | "machine" | "none" => Unit::Host,
        _ => {
            let known = "none, hwthread, core, l1cache, l2cache, l3cache, numa, socket or node";
            return Err(failure!(USAGE, "{flag} has \"{name}\" where it takes {known}"));
        }
    })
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
    pub cpus: Option<Vec<usize>>,
}

impl Layout {
    /// Reads `core`, Hydra's `core:2`, or Open MPI's `core:overload-allowed`.
    pub(super) fn bind_to(&mut self, text: &str) -> Result {
        let text = text.to_lowercase();
        let mut parts = text.split([':', ',']);
        self.bind = Some(parse_unit("--bind-to", parts.next().unwrap_or_default())?);
        for number in parts.filter(|part| part.starts_with(|c: char| c.is_ascii_digit())) {
            self.width = Some(count("the number in --bind-to", number)?);
        }
        Ok(())
    }

    /// Reads `socket`, `ppr:2:socket` or `:oversubscribe`, each with an optional `:PE=2`.
    pub(super) fn map_by(&mut self, text: &str) -> Result {
        let text = text.to_lowercase();
        let mut parts = text.split([':', ',']);
        match parts.next().unwrap_or_default() {
            "" => {}
            "ppr" => {
                let ranks = count("the number in --map-by ppr", parts.next().unwrap_or_default())?;
                self.per_unit = Some((ranks, parse_unit("--map-by", parts.next().unwrap_or_default())?));
            }
            unit => self.spread = Some(parse_unit("--map-by", unit)?),
        }
        for width in parts.filter_map(|part| part.strip_prefix("pe=")) {
            self.width = Some(count("PE in --map-by", width)?);
        }
        Ok(())
    }

    /// Where the count is for a part of a host, other hosts are taken to be like this one.
    pub fn ranks_per_host(&self) -> Option<u32> {
        let (ranks, unit) = self.per_unit?;
        Some(ranks.saturating_mul(split(&cores::allowed(), unit).len() as u32))
    }
}
