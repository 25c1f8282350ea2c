//! Events. The library has no event types and no sources, so every index, name and handle is invalid.

use super::{give_count, refusal, tools};
use crate::c::prelude::*;

fn refuse(mpi: &Mpi, code: i32) -> Result {
    tools(mpi)?;
    Err(refusal(code))
}

pub fn MPI_T_event_get_num(mpi: AlwaysAvailable, num_events: Out<Int>) -> Result {
    give_count(mpi, num_events, 0)
}

pub fn MPI_T_source_get_num(mpi: AlwaysAvailable, num_sources: Out<Int>) -> Result {
    give_count(mpi, num_sources, 0)
}

pub fn MPI_T_event_callback_get_info(
    mpi: AlwaysAvailable,
    _event_registration: EventRegistration,
    _cb_safety: CallbackSafety,
    _info_used: Out<Info>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_callback_set_info(
    mpi: AlwaysAvailable,
    _event_registration: EventRegistration,
    _cb_safety: CallbackSafety,
    _info: Option<&Info>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_copy(mpi: AlwaysAvailable, _event_instance: EventInstance, _buffer: OutBuffer) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_get_index(mpi: AlwaysAvailable, _name: Text, _event_index: Out<Int>) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_NAME)
}

pub fn MPI_T_event_get_info(
    mpi: AlwaysAvailable,
    _event_index: Int,
    _name: OutText,
    _name_len: Option<InOut<Int>>,
    _verbosity: Option<Out<Int>>,
    _array_of_datatypes: OutArray<TypeObject>,
    _array_of_displacements: OutArray<Aint>,
    _num_elements: Option<Out<Int>>,
    _enumtype: Option<Out<ToolEnum>>,
    _info: Option<Out<Info>>,
    _desc: OutText,
    _desc_len: Option<InOut<Int>>,
    _bind: Option<Out<Int>>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_INDEX)
}

pub fn MPI_T_event_get_source(
    mpi: AlwaysAvailable,
    _event_instance: EventInstance,
    _source_index: Out<Int>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_get_timestamp(
    mpi: AlwaysAvailable,
    _event_instance: EventInstance,
    _event_timestamp: Out<LargeCount>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_handle_alloc(
    mpi: AlwaysAvailable,
    _event_index: Int,
    _obj_handle: OutBuffer,
    _info: Option<&Info>,
    _event_registration: Out<EventRegistration>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_INDEX)
}

pub fn MPI_T_event_handle_free(
    mpi: AlwaysAvailable,
    _event_registration: EventRegistration,
    _user_data: ExtraState,
    _free_cb_function: EventFreeFunction,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_handle_get_info(
    mpi: AlwaysAvailable,
    _event_registration: EventRegistration,
    _info_used: Out<Info>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_handle_set_info(
    mpi: AlwaysAvailable,
    _event_registration: EventRegistration,
    _info: Option<&Info>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_read(
    mpi: AlwaysAvailable,
    _event_instance: EventInstance,
    _element_index: Int,
    _buffer: OutBuffer,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_register_callback(
    mpi: AlwaysAvailable,
    _event_registration: EventRegistration,
    _cb_safety: CallbackSafety,
    _info: Option<&Info>,
    _user_data: ExtraState,
    _event_cb_function: EventFunction,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_event_set_dropped_handler(
    mpi: AlwaysAvailable,
    _event_registration: EventRegistration,
    _dropped_cb_function: EventDroppedFunction,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_HANDLE)
}

pub fn MPI_T_source_get_info(
    mpi: AlwaysAvailable,
    _source_index: Int,
    _name: OutText,
    _name_len: Option<InOut<Int>>,
    _desc: OutText,
    _desc_len: Option<InOut<Int>>,
    _ordering: Option<Out<SourceOrder>>,
    _ticks_per_second: Option<Out<LargeCount>>,
    _max_ticks: Option<Out<LargeCount>>,
    _info: Option<Out<Info>>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_INDEX)
}

pub fn MPI_T_source_get_timestamp(
    mpi: AlwaysAvailable,
    _source_index: Int,
    _timestamp: Out<LargeCount>,
) -> Result {
    refuse(mpi, abi::MPI_T_ERR_INVALID_INDEX)
}
