//! Handles as integers, for Fortran and for serialisation. These calls need no lock.

use super::prelude::*;

fn integer<T: Object>(handle: Handle<T>) -> i32 {
    T::KIND.encode_fortran(handle.id())
}

fn handle<T: Object>(integer: i32) -> Handle<T> {
    Handle::of(T::KIND.decode_fortran(integer))
}

pub fn MPI_Comm_c2f(comm: Handle<CommObject>) -> Fint {
    Fint::new(integer(comm))
}

pub fn MPI_Comm_f2c(comm: Fint) -> Handle<CommObject> {
    handle(comm.get())
}

pub fn MPI_Comm_toint(comm: Handle<CommObject>) -> Int {
    Int::new(integer(comm))
}

pub fn MPI_Comm_fromint(comm: Int) -> Handle<CommObject> {
    handle(comm.get())
}

pub fn MPI_Errhandler_c2f(errhandler: Handle<Errhandler>) -> Fint {
    Fint::new(integer(errhandler))
}

pub fn MPI_Errhandler_f2c(errhandler: Fint) -> Handle<Errhandler> {
    handle(errhandler.get())
}

pub fn MPI_Errhandler_toint(errhandler: Handle<Errhandler>) -> Int {
    Int::new(integer(errhandler))
}

pub fn MPI_Errhandler_fromint(errhandler: Int) -> Handle<Errhandler> {
    handle(errhandler.get())
}

pub fn MPI_File_c2f(file: Handle<FileObject>) -> Fint {
    Fint::new(integer(file))
}

pub fn MPI_File_f2c(file: Fint) -> Handle<FileObject> {
    handle(file.get())
}

pub fn MPI_File_toint(file: Handle<FileObject>) -> Int {
    Int::new(integer(file))
}

pub fn MPI_File_fromint(file: Int) -> Handle<FileObject> {
    handle(file.get())
}

pub fn MPI_Group_c2f(group: Handle<GroupObject>) -> Fint {
    Fint::new(integer(group))
}

pub fn MPI_Group_f2c(group: Fint) -> Handle<GroupObject> {
    handle(group.get())
}

pub fn MPI_Group_toint(group: Handle<GroupObject>) -> Int {
    Int::new(integer(group))
}

pub fn MPI_Group_fromint(group: Int) -> Handle<GroupObject> {
    handle(group.get())
}

pub fn MPI_Info_c2f(info: Handle<Info>) -> Fint {
    Fint::new(integer(info))
}

pub fn MPI_Info_f2c(info: Fint) -> Handle<Info> {
    handle(info.get())
}

pub fn MPI_Info_toint(info: Handle<Info>) -> Int {
    Int::new(integer(info))
}

pub fn MPI_Info_fromint(info: Int) -> Handle<Info> {
    handle(info.get())
}

pub fn MPI_Message_c2f(message: Handle<MessageObject>) -> Fint {
    Fint::new(integer(message))
}

pub fn MPI_Message_f2c(message: Fint) -> Handle<MessageObject> {
    handle(message.get())
}

pub fn MPI_Message_toint(message: Handle<MessageObject>) -> Int {
    Int::new(integer(message))
}

pub fn MPI_Message_fromint(message: Int) -> Handle<MessageObject> {
    handle(message.get())
}

pub fn MPI_Op_c2f(op: Handle<OpObject>) -> Fint {
    Fint::new(integer(op))
}

pub fn MPI_Op_f2c(op: Fint) -> Handle<OpObject> {
    handle(op.get())
}

pub fn MPI_Op_toint(op: Handle<OpObject>) -> Int {
    Int::new(integer(op))
}

pub fn MPI_Op_fromint(op: Int) -> Handle<OpObject> {
    handle(op.get())
}

pub fn MPI_Request_c2f(request: Handle<RequestObject>) -> Fint {
    Fint::new(integer(request))
}

pub fn MPI_Request_f2c(request: Fint) -> Handle<RequestObject> {
    handle(request.get())
}

pub fn MPI_Request_toint(request: Handle<RequestObject>) -> Int {
    Int::new(integer(request))
}

pub fn MPI_Request_fromint(request: Int) -> Handle<RequestObject> {
    handle(request.get())
}

pub fn MPI_Session_c2f(session: Handle<SessionObject>) -> Fint {
    Fint::new(integer(session))
}

pub fn MPI_Session_f2c(session: Fint) -> Handle<SessionObject> {
    handle(session.get())
}

pub fn MPI_Session_toint(session: Handle<SessionObject>) -> Int {
    Int::new(integer(session))
}

pub fn MPI_Session_fromint(session: Int) -> Handle<SessionObject> {
    handle(session.get())
}

pub fn MPI_Type_c2f(datatype: Handle<TypeObject>) -> Fint {
    Fint::new(integer(datatype))
}

pub fn MPI_Type_f2c(datatype: Fint) -> Handle<TypeObject> {
    handle(datatype.get())
}

pub fn MPI_Type_toint(datatype: Handle<TypeObject>) -> Int {
    Int::new(integer(datatype))
}

pub fn MPI_Type_fromint(datatype: Int) -> Handle<TypeObject> {
    handle(datatype.get())
}

pub fn MPI_Win_c2f(win: Handle<WinObject>) -> Fint {
    Fint::new(integer(win))
}

pub fn MPI_Win_f2c(win: Fint) -> Handle<WinObject> {
    handle(win.get())
}

pub fn MPI_Win_toint(win: Handle<WinObject>) -> Int {
    Int::new(integer(win))
}

pub fn MPI_Win_fromint(win: Int) -> Handle<WinObject> {
    handle(win.get())
}
