//! `MPI_Scan` and `MPI_Exscan`.
#![forbid(unsafe_code)]

use super::order::doublings;
use super::select::{Algorithm, Data};
use super::{Arguments, CollOp, Collective, Kind, Reduction};

pub struct Scan {
    pub how: Reduction,
    pub exclusive: bool,
}

impl Collective for Scan {
    #[inline(always)]
    fn kind(&self) -> Kind {
        if self.exclusive { Kind::Exscan } else { Kind::Scan }
    }

    #[inline(always)]
    fn data(&self) -> Data {
        self.how.data()
    }

    fn arguments(&self, _: &CollOp, _: usize) -> Arguments {
        self.how.arguments()
    }

    /// Recursive doubling. After the step at distance `d`, a rank's total covers the `2d` ranks that end with it.
    async fn by_messages(&self, coll: &CollOp, _: Algorithm) {
        let (how, count) = (&self.how, self.how.input.count);
        let total = if self.exclusive { how.scratch(count) } else { how.output.clone() };
        how.copy(&how.input, &total);
        let earlier = how.scratch(count);
        for distance in doublings(coll.size()) {
            let later = Some(coll.rank() + distance).filter(|&later| later < coll.size());
            let send = later.map(|later| coll.send(&how.buffer(&total), later));
            let Some(source) = coll.rank().checked_sub(distance) else {
                coll.finish(send).await;
                continue;
            };
            coll.receive(&how.buffer(&earlier), source).await;
            coll.finish(send).await;
            match distance {
                _ if !self.exclusive => {}
                1 => how.copy(&earlier, &how.output),
                _ => how.merge(&earlier, &how.output, &how.output),
            }
            how.merge(&earlier, &total, &total);
        }
    }
}
