//! The backtrace of a rank that crashes, if the user has asked for one.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;

use super::source::reader;
use crate::Result;
use crate::boot::Job;
use crate::sys::loader::Object;
use crate::sys::{call_site, crash, install, settings};

pub fn watch(job: &Job) -> Result {
    if (settings::BACKTRACE.is_on()? || settings::CHECK.is_on()?)
        && let Some(command) = command(job)
    {
        crash::report_through(command);
    }
    Ok(())
}

fn command(job: &Job) -> Option<Vec<CString>> {
    let words = [
        install::launcher()?.into_os_string().into_vec(),
        reader::FLAG.into(),
        reader::CRASH.into(),
        job.rank.0.to_string().into(),
        Object::program()?.path()?.into_os_string().into_vec(),
        call_site::own_object()?.name.clone().into(),
    ];
    words.into_iter().map(|word| CString::new(word).ok()).collect()
}
