//! Groups.
#![forbid(unsafe_code)]

use fastbox_engine::group::Similarity;

use super::prelude::*;

pub fn MPI_Group_size(_mpi: &Mpi, group: &GroupObject, size: Out<Int>) -> Result {
    size.set(group.group.size() as i32);
    Ok(())
}

pub fn MPI_Group_rank(mpi: &Mpi, group: &GroupObject, rank: Out<Int>) -> Result {
    rank.set(rank_or_undefined(group.group.rank_of(mpi.process.get())));
    Ok(())
}

pub fn MPI_Group_translate_ranks(
    _mpi: &Mpi,
    group1: &GroupObject,
    n: Int,
    ranks1: Array<Int>,
    group2: &GroupObject,
    ranks2: OutArray<Int>,
) -> Result {
    let translate = |rank| match rank {
        abi::MPI_PROC_NULL => Ok(rank),
        _ => Ok(rank_or_undefined(group1.group.translate(rank, &group2.group)?)),
    };
    ranks2.fill(
        ranks1.to_vec(n.non_negative(Class::Arg)?)?.into_iter().map(translate).collect::<Result<Vec<_>>>()?,
    )
}

fn rank_or_undefined(rank: Option<usize>) -> i32 {
    rank.map_or(abi::MPI_UNDEFINED, |rank| rank as i32)
}

pub fn MPI_Group_compare(_mpi: &Mpi, group1: &GroupObject, group2: &GroupObject, result: Out<Int>) -> Result {
    result.set(match group1.group.compare(&group2.group) {
        Similarity::Identical => abi::MPI_IDENT,
        Similarity::Similar => abi::MPI_SIMILAR,
        Similarity::Unequal => abi::MPI_UNEQUAL,
    });
    Ok(())
}

pub fn MPI_Group_union(
    mpi: &Mpi,
    group1: &GroupObject,
    group2: &GroupObject,
    newgroup: Out<GroupObject>,
) -> Result {
    newgroup.give(mpi, group1.group.union(&group2.group), group1.session.clone())
}

pub fn MPI_Group_intersection(
    mpi: &Mpi,
    group1: &GroupObject,
    group2: &GroupObject,
    newgroup: Out<GroupObject>,
) -> Result {
    newgroup.give(mpi, group1.group.intersection(&group2.group), group1.session.clone())
}

pub fn MPI_Group_difference(
    mpi: &Mpi,
    group1: &GroupObject,
    group2: &GroupObject,
    newgroup: Out<GroupObject>,
) -> Result {
    newgroup.give(mpi, group1.group.difference(&group2.group), group1.session.clone())
}

pub fn MPI_Group_incl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranks: Array<Int>,
    newgroup: Out<GroupObject>,
) -> Result {
    newgroup.give(mpi, group.group.include(&ranks.to_vec(list_length(group, n)?)?)?, group.session.clone())
}

pub fn MPI_Group_excl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranks: Array<Int>,
    newgroup: Out<GroupObject>,
) -> Result {
    newgroup.give(mpi, group.group.exclude(&ranks.to_vec(list_length(group, n)?)?)?, group.session.clone())
}

pub fn MPI_Group_range_incl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranges: Array<RankRange>,
    newgroup: Out<GroupObject>,
) -> Result {
    let ranges = ranges.ranges(list_length(group, n)?)?;
    newgroup.give(mpi, group.group.include_ranges(&ranges)?, group.session.clone())
}

pub fn MPI_Group_range_excl(
    mpi: &Mpi,
    group: &GroupObject,
    n: Int,
    ranges: Array<RankRange>,
    newgroup: Out<GroupObject>,
) -> Result {
    let ranges = ranges.ranges(list_length(group, n)?)?;
    newgroup.give(mpi, group.group.exclude_ranges(&ranges)?, group.session.clone())
}

/// A list of distinct members cannot be longer than the group.
fn list_length(group: &GroupObject, n: Int) -> Result<usize> {
    let (len, size) = (n.non_negative(Class::Arg)?, group.group.size());
    ensure!(len <= size, Arg, "n is {n}, but the group has {size} members");
    Ok(len)
}

/// Constructors return `MPI_GROUP_EMPTY`, so programs free it like any other group.
pub fn MPI_Group_free(mpi: &Mpi, group: InOut<GroupObject>) -> Result {
    group.release(mpi).map(drop)
}
