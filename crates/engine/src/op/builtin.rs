//! The predefined operations.

macro_rules! builtins {
    ($($variant:ident: $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Builtin {
            $($variant,)*
        }

        impl Builtin {
            /// Every predefined operation, indexed by `builtin as usize`.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant,)*];
            pub const COUNT: usize = [$($name,)*].len();

            /// The name in `mpi.h`.
            pub const fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

builtins! {
    Sum: "MPI_SUM", Min: "MPI_MIN", Max: "MPI_MAX", Prod: "MPI_PROD",
    Band: "MPI_BAND", Bor: "MPI_BOR", Bxor: "MPI_BXOR",
    Land: "MPI_LAND", Lor: "MPI_LOR", Lxor: "MPI_LXOR",
    Minloc: "MPI_MINLOC", Maxloc: "MPI_MAXLOC",
    Replace: "MPI_REPLACE", NoOp: "MPI_NO_OP",
}

impl Builtin {
    /// False for `MPI_REPLACE` and `MPI_NO_OP`, which serve one-sided calls only and do not commute.
    pub const fn is_reduction(self) -> bool {
        !matches!(self, Self::Replace | Self::NoOp)
    }
}
