//! The object behind an `MPI_Op`, and the call of a user's function.

use std::ffi::c_int;

use fastbox_engine::datatype::Primitive;
use fastbox_engine::op::{Builtin, Plain, Reducer};
use once_cell::unsync::OnceCell;

use crate::c::prelude::*;

pub struct OpObject {
    pub handle: OwnHandle,
    pub operation: OpKind,
    /// Runs in place of a user's function.
    pub adapter: OnceCell<OpAdapter>,
}

/// Calls a function by the convention of a vendor's C++ or Fortran library, given both operands,
/// their count and their datatype.
pub type OpAdapter = Box<dyn Fn(Address, Address, i64, abi::MPI_Datatype)>;

#[derive(Clone, Copy)]
pub enum OpKind {
    Builtin(Builtin),
    User { function: Callback, commutative: bool },
}

impl OpObject {
    pub fn new(operation: OpKind) -> Self {
        Self { handle: OwnHandle::default(), operation, adapter: OnceCell::new() }
    }

    pub(in crate::c) fn predefine(mpi: &Mpi) {
        if abi::BYTES_ARE_NUMBERS {
            fastbox_engine::op::treat_bytes_as_numbers();
        }
        for builtin in Builtin::ALL {
            Self::new(OpKind::Builtin(builtin)).install(mpi, Id::predefined(1 + builtin as usize));
        }
    }
}

impl Mpi {
    /// Binds a reduction to a committed datatype. `MPI_REPLACE` and `MPI_NO_OP` are refused.
    #[inline(always)]
    pub fn reducer(&self, op: OpArg, datatype: TypeArg) -> Result<Reducer> {
        if let Some(builtin) = op.among(&Builtin::ALL)
            && let Some(primitive) = datatype.among(&Primitive::ALL)
            && let Some(plain) = Plain::of(builtin, primitive)
            && let Some(elements) = self.datatypes.with(datatype.id(), |object| object.datatype.clone())
        {
            return Ok(Reducer::of_plain(plain, elements));
        }
        self.general_reducer(op, datatype)
    }

    #[inline(never)]
    fn general_reducer(&self, op: OpArg, datatype: TypeArg) -> Result<Reducer> {
        let elements = self.datatype(datatype)?;
        match op.with(self, |op| op.operation)? {
            OpKind::Builtin(builtin) => {
                ensure!(
                    builtin.is_reduction(),
                    Op,
                    "op is {}, which only one-sided calls take",
                    builtin.name()
                );
                Ok(Reducer::builtin(builtin, &elements)?)
            }
            OpKind::User { function, commutative } => {
                let (op, object) = (op.get(self)?, datatype.get(self)?);
                let call = move |left, right, count| {
                    call_user(function, op.adapter.get(), &object, left, right, count)
                };
                Ok(Reducer::user(Rc::new(call), commutative, &elements))
            }
        }
    }
}

fn call_user(
    function: Callback,
    adapter: Option<&OpAdapter>,
    object: &Rc<TypeObject>,
    left: Address,
    right: Address,
    count: u64,
) {
    // SAFETY: the engine applies operations only under the global lock.
    let mpi = unsafe { Mpi::global() };
    // The program may have freed the datatype of a pending operation, but its function needs a valid handle.
    let lent = TypeObject::publish(mpi, object);
    let (id, kind) = (object.handle.id(), abi::HandleKind::Datatype);
    let most = if function.is_large() { i64::MAX as u64 } else { c_int::MAX as u64 };
    let mut done = 0;
    while done < count {
        let (piece, offset) = (most.min(count - done), object.datatype.extent.wrapping_mul(done as i64));
        let (mut small, mut large) = (piece as c_int, piece as i64);
        let (mut in_c, mut in_fortran) = (kind.encode(id) as abi::MPI_Datatype, kind.encode_fortran(id));
        let len = if function.is_large() { Address::of(&raw mut large) } else { Address::of(&raw mut small) };
        let datatype = match function.language {
            Language::C => Address::of(&raw mut in_c),
            _ => Address::of(&raw mut in_fortran),
        };
        // SAFETY: every form of `MPI_User_function` takes these four pointers, and both operands hold `count` elements.
        mpi.callback(|| unsafe {
            if let Some(adapter) = adapter {
                return adapter(left.offset(offset), right.offset(offset), large, in_c);
            }
            let call = function.function::<unsafe extern "C-unwind" fn(Address, Address, Address, Address)>();
            call(left.offset(offset), right.offset(offset), len, datatype);
        });
        done += piece;
    }
    if lent.is_ok() {
        object.release(mpi);
    }
}
