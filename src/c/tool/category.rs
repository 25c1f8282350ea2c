//! Categories: one holds every control variable, and one every performance variable.

use fastbox_engine::sys::settings;

use super::performance::VARIABLES;
use super::{at, give, give_count, give_index, give_text};
use crate::c::prelude::*;

struct Category {
    name: &'static str,
    summary: &'static str,
    controls: usize,
    counters: usize,
}

static CATEGORIES: &[Category] = &[
    Category {
        name: "settings",
        summary: "The FASTBOX_* environment variables.",
        controls: settings::ALL.len(),
        counters: 0,
    },
    Category {
        name: "messages",
        summary: "How messages and collectives travelled.",
        controls: 0,
        counters: VARIABLES.len(),
    },
];

/// Stores the indices below `count`, as far as there is room.
fn give_indices(indices: OutArray<Int>, len: Int, count: usize) -> Result {
    indices.fill(0..len.non_negative(Class::Arg)?.min(count) as i32)
}

pub fn MPI_T_category_get_num(mpi: AlwaysAvailable, num_cat: Out<Int>) -> Result {
    give_count(mpi, num_cat, CATEGORIES.len())
}

/// The categories never change.
pub fn MPI_T_category_changed(mpi: AlwaysAvailable, update_number: Out<Int>) -> Result {
    give_count(mpi, update_number, 0)
}

pub fn MPI_T_category_get_index(mpi: AlwaysAvailable, name: Text, cat_index: Out<Int>) -> Result {
    give_index(mpi, cat_index, CATEGORIES.iter().map(|category| category.name), name)
}

pub fn MPI_T_category_get_info(
    mpi: AlwaysAvailable,
    cat_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    num_cvars: Option<Out<Int>>,
    num_pvars: Option<Out<Int>>,
    num_categories: Option<Out<Int>>,
) -> Result {
    let category = at(mpi, CATEGORIES, cat_index)?;
    give(num_cvars, category.controls as i32);
    give(num_pvars, category.counters as i32);
    give(num_categories, 0);
    give_text(name, name_len, category.name)?;
    give_text(desc, desc_len, category.summary)
}

pub fn MPI_T_category_get_cvars(
    mpi: AlwaysAvailable,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    give_indices(indices, len, at(mpi, CATEGORIES, cat_index)?.controls)
}

pub fn MPI_T_category_get_pvars(
    mpi: AlwaysAvailable,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    give_indices(indices, len, at(mpi, CATEGORIES, cat_index)?.counters)
}

pub fn MPI_T_category_get_categories(
    mpi: AlwaysAvailable,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    at(mpi, CATEGORIES, cat_index)?;
    give_indices(indices, len, 0)
}

pub fn MPI_T_category_get_events(
    mpi: AlwaysAvailable,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    at(mpi, CATEGORIES, cat_index)?;
    give_indices(indices, len, 0)
}

pub fn MPI_T_category_get_num_events(mpi: AlwaysAvailable, cat_index: Int, num_events: Out<Int>) -> Result {
    at(mpi, CATEGORIES, cat_index)?;
    give_count(mpi, num_events, 0)
}
