//! Cartesian topologies.

use fastbox_engine::comm::{Grid, Topology, balanced_dimensions};

use crate::c::prelude::*;

impl CommObject {
    pub(in crate::c) fn grid(&self) -> Result<&Grid> {
        match self.topology()? {
            Topology::Grid(grid) => Ok(grid),
            _ => Err(failure!(Topology, "the topology of {} is not Cartesian", self.title())),
        }
    }

    fn new_grid(&self, ndims: Int, dims: Array<Int>, periods: Array<bool>) -> Result<Grid> {
        let axes = ndims.non_negative(Class::Arg)?;
        Ok(Grid::new(&dims.to_vec(axes)?, periods.to_vec(axes)?, self.intra()?.size())?)
    }
}

/// The grid's axes, for which the caller's arrays must have room.
fn axes(grid: &Grid, maxdims: Int) -> Result<std::ops::Range<usize>> {
    let axes = grid.dimensions.len();
    ensure!(
        maxdims.non_negative(Class::Arg)? >= axes,
        Arg,
        "maxdims is {maxdims}, but the grid has {axes} dimensions"
    );
    Ok(0..axes)
}

pub fn MPI_Dims_create(_mpi: &Mpi, nnodes: Int, ndims: Int, dims: InOutArray<Int>) -> Result {
    let mut lengths = dims.to_vec(ndims.non_negative(Class::Dims)?)?;
    balanced_dimensions(nnodes.get(), &mut lengths)?;
    dims.fill(lengths)
}

pub fn MPI_Cart_create(
    mpi: &Mpi,
    comm_old: &CommObject,
    ndims: Int,
    dims: Array<Int>,
    periods: Array<bool>,
    _reorder: bool,
    comm_cart: Out<CommObject>,
) -> Result {
    let grid = comm_old.new_grid(ndims, dims, periods).inspect_err(|_| comm_cart.set(Id::NULL))?;
    let points = grid.size();
    comm_cart.give_child(mpi, comm_old, comm_old.comm.with_topology(Topology::Grid(grid), points)?)
}

pub fn MPI_Cart_map(
    _mpi: &Mpi,
    comm: &CommObject,
    ndims: Int,
    dims: Array<Int>,
    periods: Array<bool>,
    newrank: Out<Int>,
) -> Result {
    newrank.set(comm.place_among(comm.new_grid(ndims, dims, periods)?.size()));
    Ok(())
}

pub fn MPI_Cart_sub(
    mpi: &Mpi,
    comm: &CommObject,
    remain_dims: Array<bool>,
    newcomm: Out<CommObject>,
) -> Result {
    let grid = comm.grid()?;
    newcomm.give_child(mpi, comm, comm.comm.slice_grid(grid, &remain_dims.to_vec(grid.dimensions.len())?))
}

pub fn MPI_Cartdim_get(_mpi: &Mpi, comm: &CommObject, ndims: Out<Int>) -> Result {
    ndims.set(comm.grid()?.dimensions.len() as i32);
    Ok(())
}

pub fn MPI_Cart_get(
    _mpi: &Mpi,
    comm: &CommObject,
    maxdims: Int,
    dims: OutArray<Int>,
    periods: OutArray<bool>,
    coords: OutArray<Int>,
) -> Result {
    let grid = comm.grid()?;
    let axes = 0..grid.dimensions.len().min(maxdims.non_negative(Class::Arg)?);
    dims.fill(axes.clone().map(|axis| grid.dimensions[axis] as i32))?;
    periods.fill(axes.clone().map(|axis| grid.periodic[axis]))?;
    coords.fill(axes.map(|axis| grid.coordinate(comm.comm.rank(), axis) as i32))
}

pub fn MPI_Cart_coords(
    _mpi: &Mpi,
    comm: &CommObject,
    rank: Rank,
    maxdims: Int,
    coords: OutArray<Int>,
) -> Result {
    let (grid, rank) = (comm.grid()?, comm.member(rank.get(), rank.name(), Class::Rank)?);
    coords.fill(axes(grid, maxdims)?.map(|axis| grid.coordinate(rank, axis) as i32))
}

pub fn MPI_Cart_rank(_mpi: &Mpi, comm: &CommObject, coords: Array<Int>, rank: Out<Int>) -> Result {
    let grid = comm.grid()?;
    rank.set(grid.rank_at(&coords.to_vec(grid.dimensions.len())?)? as i32);
    Ok(())
}

pub fn MPI_Cart_shift(
    _mpi: &Mpi,
    comm: &CommObject,
    direction: Int,
    disp: Int,
    rank_source: Out<Int>,
    rank_dest: Out<Int>,
) -> Result {
    let (grid, axis) = (comm.grid()?, direction.non_negative(Class::Arg)?);
    let axes = grid.dimensions.len();
    ensure!(axes > 0, Topology, "the grid has no dimensions");
    ensure!(axis < axes, Arg, "direction is {axis}, but the grid has {axes} dimensions");
    let shifted =
        |steps| grid.shift(comm.comm.rank(), axis, steps).map_or(abi::MPI_PROC_NULL, |rank| rank as i32);
    rank_source.set(shifted(-i64::from(disp.get())));
    rank_dest.set(shifted(disp.get().into()));
    Ok(())
}
