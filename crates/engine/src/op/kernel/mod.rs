//! The loops of the predefined operations, each compiled for every level of vector instructions.
//!
//! This folder uses nothing else of the engine, so `make test-kernels` can optimise and test it alone.

mod half;
mod loops;
mod member;
mod operation;
#[cfg(test)]
mod tests;

pub use half::Half;
pub use loops::padded;
pub use operation::*;

/// `(left, right, result, count)`: `result[i] = left[i] op right[i]`, at any alignment. `result`
/// either is an operand or does not overlap it.
pub type Kernel = unsafe extern "C" fn(*const u8, *const u8, *mut u8, usize);

/// An operation that has kernels for `T`.
pub trait Kernels<T> {
    /// Those that this processor can run, the fastest first.
    fn levels() -> impl Iterator<Item = Kernel>;
}

pub fn best<T, O: Kernels<T>>() -> Option<Kernel> {
    O::levels().next()
}

/// Nothing here is generic, so each symbol names its operation, type and level for `tests/kernels`.
macro_rules! kernels {
    ($($($operation:ident)*: $types:tt $shape:ident;)*) => { $($(kernels!(@operation $operation $types $shape);)*)* };
    (@operation $operation:ident [$($type:ty),*] $shape:ident) => {$(
        impl Kernels<$type> for $operation {
            fn levels() -> impl Iterator<Item = Kernel> {
                [
                    #[cfg(target_arch = "x86_64")]
                    kernels!(@level avx512 $operation $shape $type, "avx512f" "avx512bw" "avx512dq" "avx512vl"),
                    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
                    kernels!(@level avx2 $operation $shape $type, "avx2"),
                    kernels!(@level baseline $operation $shape $type,),
                ]
                .into_iter()
                .flatten()
            }
        }
    )*};
    (@level $level:ident $operation:ident $shape:ident $type:ty, $($feature:tt)*) => {{
        $(#[target_feature(enable = $feature)])*
        unsafe extern "C" fn $level(left: *const u8, right: *const u8, result: *mut u8, count: usize) {
            // SAFETY: the same contract.
            unsafe { loops::Arrays { left, right, result, count }.$shape::<$type, $operation>() }
        }
        (true $(&& is_x86_feature_detected!($feature))*).then_some($level as Kernel)
    }};
}

kernels! {
    Sum Prod Min Max: [u8, u16, u32, u64, Half, f32, f64] by_element;
    Sum Prod: [u128] by_element;
    Min Max: [i8, i16, i32, i64, i128] by_element;
    Band Bor Bxor Land Lor Lxor: [u8, u16, u32, u64] by_element;
    Band Bor Bxor Land Lor Lxor: [u128] by_member;
    Sum: [Complex<Half>, Complex<f32>, Complex<f64>] by_element;
    Prod: [Complex<Half>, Complex<f32>, Complex<f64>] by_member;
    Minloc Maxloc: [Pair<i32, i32>, Pair<f32, i32>, Pair<f32, f32>, Pair<f64, f64>] by_member;
}
