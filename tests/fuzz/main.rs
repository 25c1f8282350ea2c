//! Feeds libFuzzer's inputs to the parser that `FUZZ_PARSER` names. Any panic is a fault.
#![no_main]

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use fastbox_engine::boot::pmi::wire::{self, Reply};
use fastbox_launcher::command::{Request, hosts};
use once_cell::sync::Lazy;

static PARSER: Lazy<fn(&[u8])> = Lazy::new(|| match std::env::var("FUZZ_PARSER").as_deref() {
    Ok("arguments") => arguments,
    Ok("hosts") => host_lists,
    Ok("pmi") => pmi_replies,
    _ => panic!("FUZZ_PARSER must be arguments, hosts or pmi"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| PARSER(input));

/// Resolving a request with one of these flags would open whichever file the fuzzer names.
const FILE_FLAGS: [&str; 8] = ["f", "hostfile", "machinefile", "default-hostfile", "configfile", "app", "rankfile", "rf"];

fn arguments(input: &[u8]) {
    let words =
        Vec::from_iter(input.split(|&byte| byte == b'\n').map(|word| OsString::from_vec(word.into())));
    let names_file = |word: &OsString| {
        FILE_FLAGS
            .contains(&word.to_string_lossy().trim_start_matches('-').split('=').next().unwrap_or_default())
    };
    if let Ok(mut request) = Request::parse(&words)
        && !words.iter().any(names_file)
        && request.layout.rank_file.is_none()
        && request.resolve().is_ok()
    {
        assert!(request.programs.iter().all(|program| program.ranks > 0 && !program.words.is_empty()));
    }
}

fn host_lists(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for parsed in [hosts::parse_file(&text), hosts::parse_list(&text)].into_iter().flatten() {
        let merged = hosts::merged(&parsed);
        assert!((1..=parsed.len()).contains(&merged.len()));
        assert!(merged.iter().all(|host| !host.name.is_empty() && host.slots != Some(0)));
    }
}

fn pmi_replies(input: &[u8]) {
    let Ok(reply) = Reply::parse(input, "get_result") else { return };
    let _ = (reply.succeeded(), reply.number::<usize>("vallen_max"), reply.to_string());
    if let Ok(value) = reply.text("value") {
        let (size, mut bytes) = (1 + input.len() % 97, Vec::new());
        assert!(wire::process_mapping(value, size).is_none_or(|nodes| nodes.len() == size));
        assert!(wire::decode(value, &mut bytes).is_err() || value.len() == 1 + 2 * bytes.len());
    }
}
