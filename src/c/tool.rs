//! The tool information interface, `MPI_T`.
#![expect(unused_variables, reason = "some functions are not built")]

use super::prelude::*;

pub fn MPI_T_category_changed(Anytime(mpi): Anytime, update_number: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_categories(
    Anytime(mpi): Anytime,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_cvars(
    Anytime(mpi): Anytime,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_events(
    Anytime(mpi): Anytime,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_index(Anytime(mpi): Anytime, name: Text, cat_index: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_info(
    Anytime(mpi): Anytime,
    cat_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    num_cvars: Option<Out<Int>>,
    num_pvars: Option<Out<Int>>,
    num_categories: Option<Out<Int>>,
) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_num(Anytime(mpi): Anytime, num_cat: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_num_events(Anytime(mpi): Anytime, cat_index: Int, num_events: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_category_get_pvars(
    Anytime(mpi): Anytime,
    cat_index: Int,
    len: Int,
    indices: OutArray<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_cvar_get_index(Anytime(mpi): Anytime, name: Text, cvar_index: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_cvar_get_info(
    Anytime(mpi): Anytime,
    cvar_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    verbosity: Option<Out<Int>>,
    datatype: Option<Out<TypeObject>>,
    enumtype: Option<Out<ToolEnum>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    bind: Option<Out<Int>>,
    scope: Option<Out<Int>>,
) -> Result {
    unsupported()
}

pub fn MPI_T_cvar_get_num(Anytime(mpi): Anytime, num_cvar: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_cvar_handle_alloc(
    Anytime(mpi): Anytime,
    cvar_index: Int,
    obj_handle: OutBuffer,
    handle: Out<CvarHandle>,
    count: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_cvar_handle_free(Anytime(mpi): Anytime, handle: InOut<CvarHandle>) -> Result {
    unsupported()
}

pub fn MPI_T_cvar_read(Anytime(mpi): Anytime, handle: CvarHandle, buf: OutBuffer) -> Result {
    unsupported()
}

pub fn MPI_T_cvar_write(Anytime(mpi): Anytime, handle: CvarHandle, buf: InBuffer) -> Result {
    unsupported()
}

pub fn MPI_T_enum_get_info(
    Anytime(mpi): Anytime,
    enumtype: ToolEnum,
    num: Option<Out<Int>>,
    name: OutText,
    name_len: Option<InOut<Int>>,
) -> Result {
    unsupported()
}

pub fn MPI_T_enum_get_item(
    Anytime(mpi): Anytime,
    enumtype: ToolEnum,
    index: Int,
    value: Option<Out<Int>>,
    name: OutText,
    name_len: Option<InOut<Int>>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_callback_get_info(
    Anytime(mpi): Anytime,
    event_registration: EventRegistration,
    cb_safety: CallbackSafety,
    info_used: Out<Info>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_callback_set_info(
    Anytime(mpi): Anytime,
    event_registration: EventRegistration,
    cb_safety: CallbackSafety,
    info: Option<&Info>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_copy(Anytime(mpi): Anytime, event_instance: EventInstance, buffer: OutBuffer) -> Result {
    unsupported()
}

pub fn MPI_T_event_get_index(Anytime(mpi): Anytime, name: Text, event_index: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_event_get_info(
    Anytime(mpi): Anytime,
    event_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    verbosity: Option<Out<Int>>,
    array_of_datatypes: OutArray<TypeObject>,
    array_of_displacements: OutArray<Aint>,
    num_elements: Option<Out<Int>>,
    enumtype: Option<Out<ToolEnum>>,
    info: Option<Out<Info>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    bind: Option<Out<Int>>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_get_num(Anytime(mpi): Anytime, num_events: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_event_get_source(
    Anytime(mpi): Anytime,
    event_instance: EventInstance,
    source_index: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_get_timestamp(
    Anytime(mpi): Anytime,
    event_instance: EventInstance,
    event_timestamp: Out<LargeCount>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_handle_alloc(
    Anytime(mpi): Anytime,
    event_index: Int,
    obj_handle: OutBuffer,
    info: Option<&Info>,
    event_registration: Out<EventRegistration>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_handle_free(
    Anytime(mpi): Anytime,
    event_registration: EventRegistration,
    user_data: ExtraState,
    free_cb_function: EventFreeFunction,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_handle_get_info(
    Anytime(mpi): Anytime,
    event_registration: EventRegistration,
    info_used: Out<Info>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_handle_set_info(
    Anytime(mpi): Anytime,
    event_registration: EventRegistration,
    info: Option<&Info>,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_read(
    Anytime(mpi): Anytime,
    event_instance: EventInstance,
    element_index: Int,
    buffer: OutBuffer,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_register_callback(
    Anytime(mpi): Anytime,
    event_registration: EventRegistration,
    cb_safety: CallbackSafety,
    info: Option<&Info>,
    user_data: ExtraState,
    event_cb_function: EventFunction,
) -> Result {
    unsupported()
}

pub fn MPI_T_event_set_dropped_handler(
    Anytime(mpi): Anytime,
    event_registration: EventRegistration,
    dropped_cb_function: EventDroppedFunction,
) -> Result {
    unsupported()
}

pub fn MPI_T_finalize(Anytime(mpi): Anytime) -> Result {
    unsupported()
}

pub fn MPI_T_init_thread(Anytime(mpi): Anytime, required: Int, provided: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_get_index(
    Anytime(mpi): Anytime,
    name: Text,
    var_class: Int,
    pvar_index: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_get_info(
    Anytime(mpi): Anytime,
    pvar_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    verbosity: Option<Out<Int>>,
    var_class: Option<Out<Int>>,
    datatype: Option<Out<TypeObject>>,
    enumtype: Option<Out<ToolEnum>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    bind: Option<Out<Int>>,
    readonly: Option<Out<Int>>,
    continuous: Option<Out<Int>>,
    atomic: Option<Out<Int>>,
) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_get_num(Anytime(mpi): Anytime, num_pvar: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_handle_alloc(
    Anytime(mpi): Anytime,
    session: PvarSession,
    pvar_index: Int,
    obj_handle: OutBuffer,
    handle: Out<PvarHandle>,
    count: Out<Int>,
) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_handle_free(
    Anytime(mpi): Anytime,
    session: PvarSession,
    handle: InOut<PvarHandle>,
) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_read(
    Anytime(mpi): Anytime,
    session: PvarSession,
    handle: PvarHandle,
    buf: OutBuffer,
) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_readreset(
    Anytime(mpi): Anytime,
    session: PvarSession,
    handle: PvarHandle,
    buf: OutBuffer,
) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_reset(Anytime(mpi): Anytime, session: PvarSession, handle: PvarHandle) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_session_create(Anytime(mpi): Anytime, session: Out<PvarSession>) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_session_free(Anytime(mpi): Anytime, session: InOut<PvarSession>) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_start(Anytime(mpi): Anytime, session: PvarSession, handle: PvarHandle) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_stop(Anytime(mpi): Anytime, session: PvarSession, handle: PvarHandle) -> Result {
    unsupported()
}

pub fn MPI_T_pvar_write(
    Anytime(mpi): Anytime,
    session: PvarSession,
    handle: PvarHandle,
    buf: InBuffer,
) -> Result {
    unsupported()
}

pub fn MPI_T_source_get_info(
    Anytime(mpi): Anytime,
    source_index: Int,
    name: OutText,
    name_len: Option<InOut<Int>>,
    desc: OutText,
    desc_len: Option<InOut<Int>>,
    ordering: Option<Out<SourceOrder>>,
    ticks_per_second: Option<Out<LargeCount>>,
    max_ticks: Option<Out<LargeCount>>,
    info: Option<Out<Info>>,
) -> Result {
    unsupported()
}

pub fn MPI_T_source_get_num(Anytime(mpi): Anytime, num_sources: Out<Int>) -> Result {
    unsupported()
}

pub fn MPI_T_source_get_timestamp(
    Anytime(mpi): Anytime,
    source_index: Int,
    timestamp: Out<LargeCount>,
) -> Result {
    unsupported()
}
