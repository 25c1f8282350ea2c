//! What a parameter holds: the table that maps the types of `src/c/kind` to C and to their meaning.

use std::collections::BTreeSet;

use crate::model::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A number; its C type tells its width.
    Number,
    Logical,
    /// A position in an array of requests, which Fortran counts from 1.
    Index,
    /// An edge weight; the array may be `MPI_UNWEIGHTED` or `MPI_WEIGHTS_EMPTY`.
    Weight,
    /// A spawned process's code; the array may be `MPI_ERRCODES_IGNORE`.
    SpawnCode,
    /// A triple of first rank, last rank and stride.
    RankRange,
    /// A handle; its C type tells its class.
    Handle,
    Status,
    /// Data of any type, or a sentinel such as `MPI_IN_PLACE`.
    Choice,
    Character,
    /// A command line, or an array of them.
    Arguments,
    /// An address that MPI returns through a `void *` parameter.
    Pointer,
    AttributeValue,
    ExtraState,
    Callback,
    /// A type with no Fortran counterpart.
    COnly,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Element {
    /// The Rust type.
    pub name: &'static str,
    /// The C type, in Rust's spelling.
    pub plain: &'static str,
    /// The C type in a large-count function.
    pub large: &'static str,
    pub meaning: Meaning,
}

const fn fixed(name: &'static str, c: &'static str, meaning: Meaning) -> Element {
    Element { name, plain: c, large: c, meaning }
}

const fn widening(name: &'static str, plain: &'static str, large: &'static str) -> Element {
    Element { name, plain, large, meaning: Meaning::Number }
}

const fn callback(name: &'static str, plain: &'static str, large: &'static str) -> Element {
    Element { name, plain, large, meaning: Meaning::Callback }
}

static ELEMENTS: &[Element] = {
    use Meaning::*;
    &[
        fixed("Int", "c_int", Number),
        fixed("Rank", "c_int", Number),
        fixed("Tag", "c_int", Number),
        fixed("Fint", "MPI_Fint", Number),
        fixed("Aint", "MPI_Aint", Number),
        fixed("Offset", "MPI_Offset", Number),
        fixed("LargeCount", "MPI_Count", Number),
        fixed("f64", "f64", Number),
        widening("Count", "c_int", "MPI_Count"),
        widening("Displacement", "c_int", "MPI_Aint"),
        widening("Extent", "MPI_Aint", "MPI_Count"),
        fixed("bool", "c_int", Logical),
        fixed("Index", "c_int", Index),
        fixed("Weight", "c_int", Weight),
        fixed("SpawnCode", "c_int", SpawnCode),
        fixed("RankRange", "[c_int; 3]", RankRange),
        fixed("CommObject", "MPI_Comm", Handle),
        fixed("TypeObject", "MPI_Datatype", Handle),
        fixed("OpObject", "MPI_Op", Handle),
        fixed("GroupObject", "MPI_Group", Handle),
        fixed("WinObject", "MPI_Win", Handle),
        fixed("FileObject", "MPI_File", Handle),
        fixed("SessionObject", "MPI_Session", Handle),
        fixed("Info", "MPI_Info", Handle),
        fixed("Errhandler", "MPI_Errhandler", Handle),
        fixed("RequestObject", "MPI_Request", Handle),
        fixed("MessageObject", "MPI_Message", Handle),
        fixed("MPI_Status", "MPI_Status", Status),
        fixed("MPI_F08_status", "MPI_F08_status", COnly),
        fixed("Choice", "c_void", Choice),
        fixed("Character", "c_char", Character),
        fixed("Argv", "*mut *mut c_char", Arguments),
        fixed("Argvs", "*mut *mut *mut c_char", Arguments),
        fixed("Pointer", "*mut c_void", Pointer),
        fixed("AttributeValue", "*mut c_void", AttributeValue),
        fixed("ExtraState", "*mut c_void", ExtraState),
        callback("UserFunction", "*mut MPI_User_function", "*mut MPI_User_function_c"),
        callback(
            "ConversionFunction",
            "*mut MPI_Datarep_conversion_function",
            "*mut MPI_Datarep_conversion_function_c",
        ),
        fixed("ExtentFunction", "*mut MPI_Datarep_extent_function", Callback),
        fixed("QueryFunction", "*mut MPI_Grequest_query_function", Callback),
        fixed("FreeFunction", "*mut MPI_Grequest_free_function", Callback),
        fixed("CancelFunction", "*mut MPI_Grequest_cancel_function", Callback),
        fixed("CopyFunction", "*mut MPI_Copy_function", Callback),
        fixed("DeleteFunction", "*mut MPI_Delete_function", Callback),
        fixed("CommCopyFunction", "*mut MPI_Comm_copy_attr_function", Callback),
        fixed("CommDeleteFunction", "*mut MPI_Comm_delete_attr_function", Callback),
        fixed("TypeCopyFunction", "*mut MPI_Type_copy_attr_function", Callback),
        fixed("TypeDeleteFunction", "*mut MPI_Type_delete_attr_function", Callback),
        fixed("WinCopyFunction", "*mut MPI_Win_copy_attr_function", Callback),
        fixed("WinDeleteFunction", "*mut MPI_Win_delete_attr_function", Callback),
        fixed("CommErrorFunction", "*mut MPI_Comm_errhandler_function", Callback),
        fixed("FileErrorFunction", "*mut MPI_File_errhandler_function", Callback),
        fixed("WinErrorFunction", "*mut MPI_Win_errhandler_function", Callback),
        fixed("SessionErrorFunction", "*mut MPI_Session_errhandler_function", Callback),
        fixed("EventFunction", "*mut MPI_T_event_cb_function", Callback),
        fixed("EventFreeFunction", "*mut MPI_T_event_free_cb_function", Callback),
        fixed("EventDroppedFunction", "*mut MPI_T_event_dropped_cb_function", Callback),
        fixed("ToolEnum", "MPI_T_enum", COnly),
        fixed("CvarHandle", "MPI_T_cvar_handle", COnly),
        fixed("PvarHandle", "MPI_T_pvar_handle", COnly),
        fixed("PvarSession", "MPI_T_pvar_session", COnly),
        fixed("EventRegistration", "MPI_T_event_registration", COnly),
        fixed("EventInstance", "MPI_T_event_instance", COnly),
        fixed("CallbackSafety", "MPI_T_cb_safety", COnly),
        fixed("SourceOrder", "MPI_T_source_order", COnly),
    ]
};

/// Types that stand for a shape and an element at once.
static SHORTHANDS: &[(&str, Shape, &str)] = &[
    ("TypeArg", Shape::Value, "TypeObject"),
    ("OpArg", Shape::Value, "OpObject"),
    ("InBuffer", Shape::Array, "Choice"),
    ("OutBuffer", Shape::InOutArray, "Choice"),
    ("Text", Shape::Array, "Character"),
    ("OutText", Shape::OutArray, "Character"),
    ("OutStatus", Shape::Out, "MPI_Status"),
    ("OutStatuses", Shape::OutArray, "MPI_Status"),
];

/// The shape and element of a type with no type argument.
pub fn lookup(name: &str) -> Option<(Shape, &'static Element)> {
    let shorthand = SHORTHANDS.iter().find(|(shorthand, ..)| *shorthand == name);
    let (shape, name) = shorthand.map_or((Shape::Value, name), |&(_, shape, element)| (shape, element));
    Some((shape, ELEMENTS.iter().find(|element| element.name == name)?))
}

impl Element {
    pub fn c_type(&self, large: bool) -> &'static str {
        if large { self.large } else { self.plain }
    }
}

/// The typedefs of callbacks, such as `MPI_User_function`.
pub fn callback_types() -> BTreeSet<&'static str> {
    let callbacks = ELEMENTS.iter().filter(|element| element.meaning == Meaning::Callback);
    callbacks.flat_map(|it| [it.plain, it.large]).map(|c_type| c_type.trim_start_matches("*mut ")).collect()
}

pub fn of_c_type(c_type: &str) -> Option<&'static Element> {
    ELEMENTS.iter().find(|element| element.plain == c_type)
}
