//! Cartesian grids, with ranks in row-major order.

use crate::{Result, ensure, error};

#[derive(Clone)]
pub struct Grid {
    pub dimensions: Vec<usize>,
    pub periodic: Vec<bool>,
}

impl Grid {
    /// A grid that fits in a communicator of `ranks`.
    pub fn new(dimensions: &[i32], periodic: Vec<bool>, ranks: usize) -> Result<Self> {
        let mut points = 1usize;
        for (axis, &length) in dimensions.iter().enumerate() {
            ensure!(length > 0, Dims, "dims[{axis}] is {length}, but must be positive");
            points = points.saturating_mul(length as usize);
        }
        ensure!(
            points <= ranks,
            Arg,
            "dims is {dimensions:?}, which needs more than the communicator's {ranks} ranks"
        );
        Ok(Self { dimensions: dimensions.iter().map(|&length| length as usize).collect(), periodic })
    }

    pub fn size(&self) -> usize {
        self.dimensions.iter().product()
    }

    fn stride(&self, axis: usize) -> usize {
        self.dimensions[axis + 1..].iter().product()
    }

    pub fn coordinate(&self, rank: usize, axis: usize) -> usize {
        rank / self.stride(axis) % self.dimensions[axis]
    }

    /// `None` off the edge of an axis that does not wrap.
    fn wrap(&self, axis: usize, coordinate: i64) -> Option<usize> {
        let length = self.dimensions[axis] as i64;
        (self.periodic[axis] || (0..length).contains(&coordinate))
            .then(|| coordinate.rem_euclid(length) as usize)
    }

    pub fn rank_at(&self, coordinates: &[i32]) -> Result<usize> {
        coordinates.iter().enumerate().try_fold(0, |rank, (axis, &at)| {
            let length = self.dimensions[axis];
            let place = self.wrap(axis, at.into()).ok_or_else(|| {
                error!(
                    Arg,
                    "coords[{axis}] is {at}, but that dimension has {length} places and does not wrap"
                )
            })?;
            Ok(rank * length + place)
        })
    }

    pub fn shift(&self, rank: usize, axis: usize, steps: i64) -> Option<usize> {
        let (here, stride) = (self.coordinate(rank, axis), self.stride(axis));
        self.wrap(axis, here as i64 + steps).map(|there| rank - here * stride + there * stride)
    }

    /// The grid of the `kept` axes, and the number of the copy of it that holds `rank`.
    pub fn slice(&self, rank: usize, kept: &[bool]) -> (Self, usize) {
        let axes = |wanted| (0..kept.len()).filter(move |&axis| kept[axis] == wanted);
        let (dimensions, periodic) =
            axes(true).map(|axis| (self.dimensions[axis], self.periodic[axis])).unzip();
        let copy =
            axes(false).fold(0, |copy, axis| copy * self.dimensions[axis] + self.coordinate(rank, axis));
        (Self { dimensions, periodic }, copy)
    }
}

/// Fills the zeros of `dimensions` with factors that are as close together as can be, largest first.
pub fn balanced_dimensions(points: i32, dimensions: &mut [i32]) -> Result {
    ensure!(points > 0, Arg, "nnodes is {points}, but must be positive");
    let mut rest = points;
    for (axis, &length) in dimensions.iter().enumerate().filter(|(_, length)| **length != 0) {
        ensure!(length > 0, Dims, "dims[{axis}] is {length}, but must not be negative");
        ensure!(rest % length == 0, Dims, "nnodes is {points}, which is no multiple of the given dims");
        rest /= length;
    }
    let free: Vec<_> = dimensions.iter_mut().filter(|length| **length == 0).collect();
    ensure!(
        rest == 1 || !free.is_empty(),
        Dims,
        "nnodes is {points}, which is more than the given dims hold"
    );
    let small = (1..=rest.isqrt()).filter(|divisor| rest % divisor == 0);
    let mut divisors: Vec<_> = small.flat_map(|divisor| [divisor, rest / divisor]).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut search =
        Factors { divisors, wanted: free.len(), chosen: Vec::new(), best: Vec::new(), spread: i32::MAX };
    search.extend(rest);
    free.into_iter()
        .zip(search.best.into_iter().chain(std::iter::repeat(1)))
        .for_each(|(to, factor)| *to = factor);
    Ok(())
}

/// A branch-and-bound search for the falling factors with the least spread; among those, the
/// ones with the largest least factor.
struct Factors {
    divisors: Vec<i32>,
    wanted: usize,
    chosen: Vec<i32>,
    best: Vec<i32>,
    spread: i32,
}

impl Factors {
    fn extend(&mut self, rest: i32) {
        let left = (self.wanted - self.chosen.len()) as u32;
        if rest == 1 {
            let least = if left > 0 { 1 } else { self.chosen.last().copied().unwrap_or(1) };
            let spread = self.chosen.first().unwrap_or(&1) - least;
            if spread < self.spread || (spread == self.spread && self.chosen.first() > self.best.first()) {
                (self.spread, self.best) = (spread, self.chosen.clone());
            }
            return;
        }
        for index in 1..self.divisors.len() {
            let factor = self.divisors[index];
            if factor > rest || self.chosen.last().is_some_and(|&last| factor > last) {
                return;
            }
            if rest % factor != 0 || factor.saturating_pow(left) < rest {
                continue;
            }
            // To do better, every later factor must be at least `floor`.
            let first = self.chosen.first().unwrap_or(&factor);
            let floor = (first - self.spread + i32::from(self.best.first() == Some(first))).max(1);
            if factor >= floor && floor.checked_pow(left - 1).is_some_and(|least| least <= rest / factor) {
                self.chosen.push(factor);
                self.extend(rest / factor);
                self.chosen.pop();
            }
        }
    }
}

#[test]
fn three_dimensions_have_the_least_spread_and_then_the_largest_factors() {
    for points in 1..=360 {
        let mut found = [0; 3];
        balanced_dimensions(points, &mut found).unwrap();
        let all = (1..=points).flat_map(|a| {
            (1..=a).filter(move |b| points % (a * b) == 0).map(move |b| [a, b, points / a / b])
        });
        assert_eq!(Some(found), all.filter(|[_, b, c]| c <= b).min_by_key(|[a, _, c]| (a - c, -a)));
    }
}
