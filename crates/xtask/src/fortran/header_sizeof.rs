//! `MPI_Sizeof` for `mpif.h`, which must stay Fortran 95 and so has a specific for each type and rank.

const MOST_DIMENSIONS: usize = 7;

/// Each type's name in symbols, its declaration, the kind of `SIZE`, and the function that serves it.
///
/// A flag such as `-freal-4-real-8`, or a target with no 16-byte real, makes two of the types one. The
/// displaced one then gets a `SIZE` of a kind that no caller has, which keeps the generic unambiguous.
fn types() -> Vec<(String, String, String, String)> {
    let mut types =
        vec![("TEXT".into(), "CHARACTER(LEN=*)".into(), "4".into(), "fastbox_sizeof_text".into())];
    let numbers: [(_, &[i32]); 4] =
        [("LOGICAL", &[4]), ("INTEGER", &[1, 2, 4, 8]), ("REAL", &[4, 8, 16]), ("COMPLEX", &[4, 8, 16])];
    for (class, kinds) in numbers {
        types.extend(kinds.iter().map(|&kind| {
            let written = if kind == 16 { "MAX(8,SELECTED_REAL_KIND(30))".into() } else { kind.to_string() };
            let size = format!("4-{}*MIN(1,ABS(KIND(X)-{kind}))", if kind == 8 { 2 } else { 3 });
            let bytes = if class == "COMPLEX" { 2 * kind } else { kind };
            (
                format!("{class}{kind}"),
                format!("{class}(KIND={written})"),
                size,
                format!("fastbox_sizeof_{bytes}"),
            )
        }));
    }
    types
}

fn specific(type_name: &str, rank: usize) -> String {
    format!("FASTBOX_SIZEOF_{type_name}_R{rank}")
}

/// Each specific's name, and the function that serves it.
pub fn specifics() -> impl Iterator<Item = (String, String)> {
    types().into_iter().flat_map(|(name, .., target)| {
        (0..=MOST_DIMENSIONS).map(move |rank| (specific(&name, rank), target.clone()))
    })
}

pub fn interface() -> Vec<String> {
    let mut lines = vec!["INTERFACE MPI_SIZEOF".to_owned()];
    for (name, declaration, size, _) in types() {
        for rank in 0..=MOST_DIMENSIONS {
            let shape = if rank == 0 { String::new() } else { format!("({}*)", "1,".repeat(rank - 1)) };
            lines.extend([
                format!("SUBROUTINE {}(X,SIZE,IERROR)", specific(&name, rank)),
                format!("{declaration} X{shape}"),
                format!("INTEGER(KIND={size}) SIZE,IERROR"),
                "END SUBROUTINE".into(),
            ]);
        }
    }
    lines.push("END INTERFACE".into());
    lines
}
