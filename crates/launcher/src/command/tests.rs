//! The parsers of command lines and host files. Each takes plain input, so a fuzzer can call it as these do.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use fastbox_engine::sys::topology::{Unit, cpu_list};

use super::flags::FLAGS;
use super::*;
use crate::Failure;

fn parse(line: &str) -> Result<Request> {
    let mut request = Request::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())?;
    request.hosts = hosts::merged(&request.hosts);
    request.choose_ranks().map(|()| request)
}

fn complaint(line: &str) -> String {
    let failure = parse(line).unwrap_err();
    assert_eq!(failure.status, Failure::USAGE);
    failure.message
}

fn host(name: &str, slots: Option<u32>) -> Host {
    Host { name: name.into(), slots }
}

#[test]
fn a_count_has_many_spellings() {
    for flags in
        ["-n 4", "-np 4", "--np 4", "--n=4", "-n4", "-np4", "-c 4", "-N 4", "--map-by ppr:4:node", "-H a:3,a"]
    {
        assert_eq!(parse(&format!("{flags} prog")).unwrap().size(), 4, "{flags}");
    }
}

#[test]
fn flags_end_at_the_program() {
    let request = parse("-n 2 a -n 3 --help : -n 1 -- -b").unwrap();
    assert_eq!((request.action, request.size()), (Action::Run, 3));
    assert_eq!(request.programs[0].words, ["a", "-n", "3", "--help"]);
    assert_eq!(request.programs[1].words, ["-b"]);
}

#[test]
fn each_kind_of_variable_has_its_reach() {
    let request = parse("-x X=1=2 -env E e -genv G=g a : -env G own b").unwrap();
    let values = |program| ["X", "E", "G"].map(|name| request.variable(program, name).unwrap_or_default());
    assert_eq!(values(&request.programs[0]), ["1=2", "e", "g"]);
    assert_eq!(values(&request.programs[1]), ["1=2", "", "own"]);
}

#[test]
fn placement_flags_take_both_vendors_forms() {
    let layout = parse("--bind-to CORE:overload-allowed --map-by socket:PE=2 a").unwrap().layout;
    assert_eq!((layout.bind, layout.spread, layout.width), (Some(Unit::Core), Some(Unit::Socket), Some(2)));
    assert_eq!(parse("-bind-to core:3 --map-by :OVERSUBSCRIBE a").unwrap().layout.width, Some(3));
}

#[test]
fn old_flags_mean_what_their_successors_do() {
    for (old, new) in [
        ("--bind-to-core", "--bind-to core"),
        ("--npersocket 2", "--map-by ppr:2:socket"),
        ("--pernode", "-N 1"),
        ("--cpus-per-proc 2", "--map-by :PE=2"),
        ("--mca hwloc_base_binding_policy numa", "--bind-to numa"),
    ] {
        let [old, new] = [old, new].map(|flags| parse(&format!("{flags} a")).unwrap().layout);
        assert_eq!(old, new);
    }
}

#[test]
fn a_folder_for_output_may_have_colons() {
    let streams = parse("--output-filename run:12:30,a:NOCOPY a").unwrap().streams;
    assert_eq!(
        (streams.files, streams.no_copy),
        (Some(streams::RankFiles::Folder("run:12:30,a".into())), true)
    );
}

#[test]
fn a_rank_file_names_each_rank_once() {
    assert!(rank_file::parse("rank 1=a slot=0").unwrap_err().contains("rank 0 has no line"));
    assert!(rank_file::parse("rank 0=a slot=0\nrank 0=a slot=1").unwrap_err().contains("line 2"));
    assert!(rank_file::parse("rank 0=-a slot=0").unwrap_err().contains("line 1"));
}

#[test]
fn mistakes_are_named() {
    for (line, expected) in [
        ("--oversubscibe a", "did you mean --oversubscribe?"),
        ("--bind core a", "did you mean --bind-to?"),
        ("-n 0 a", "-n is \"0\""),
        ("-n a", "-n is \"a\""),
        ("-n", "-n needs N"),
        ("-n 2", "no program"),
        ("-n 2 a :", "needs a program"),
        ("-n 4000000000 a", "over the limit"),
        ("--timeout -1 a", "number of seconds"),
        ("--abi lam a", "standard, openmpi or mpich"),
        ("--bind-to chair a", "\"chair\""),
        ("--stdin some a", "a rank, all or none"),
        ("-bind-to user:0+,1 a", "a list of CPUs"),
        ("--output-filename :nocopy a", "needs a folder"),
        ("--stdin 2 -n 2 a", "ranks 0 to 1"),
    ] {
        assert!(complaint(line).contains(expected), "{line}: {}", complaint(line));
    }
}

#[test]
fn host_files_mix_both_syntaxes() {
    let text =
        "# hosts\r\n\r\na slots = 2 max_slots=8 # two\r\n\tb:3\r\nc\n::1\n[::2]:4 ifhn=x\nd max-slots=5";
    let expected = [
        host("a", Some(2)),
        host("b", Some(3)),
        host("c", None),
        host("::1", None),
        host("::2", Some(4)),
        host("d", Some(5)),
    ];
    assert_eq!(hosts::parse_file(text).unwrap(), expected);
    assert!(hosts::parse_file("a\n\nb slots=two").unwrap_err().starts_with("line 3:"));
    assert!(hosts::parse_file("# nothing\n").is_err());
}

#[test]
fn a_program_file_has_a_part_on_each_line() {
    let words = parse::program_file("# parts\r\n-n 2 a 'x y'\r\n\r\n-n 1 b # last\r\n").unwrap();
    assert_eq!(words, ["-n", "2", "a", "x y", ":", "-n", "1", "b"]);
}

fn any_word() -> impl Strategy<Value = OsString> {
    use std::os::unix::ffi::OsStringExt;
    let names: Vec<_> = FLAGS.iter().flat_map(|flag| flag.names.iter().copied()).collect();
    prop_oneof![
        4 => ("--?", select(names), "|||=[0-9a-zé:]{0,3}|[0-9]").prop_map(|(a, b, c)| format!("{a}{b}{c}").into()),
        4 => "[0-9]{1,11}|:|--|core|ppr:[0-9]{0,11}:node|[a-z=:,é\\[\\]]{0,6}|1e[0-9]{1,3}".prop_map(OsString::from),
        1 => vec(any::<u8>(), 0..6).prop_map(OsString::from_vec),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn any_command_line_gives_a_sound_job_or_a_usage_error(words in vec(any_word(), 0..7)) {
        match Request::parse(&words).and_then(|mut request| request.choose_ranks().map(|()| request)) {
            Ok(request) => prop_assert!(request.programs.iter().all(|p| p.ranks > 0 && !p.words.is_empty())),
            Err(failure) => prop_assert_eq!(failure.status, Failure::USAGE),
        }
    }

    #[test]
    fn a_host_file_reads_back_in_any_style(
        lines in vec(("[a-z][a-z0-9.-]{0,8}", 1..999u32, select(&[":", " : ", " slots=", "\tcpu = "][..]), "| +| # x:y"), 1..5),
        ending in select(&["\n", "\r\n", "\r", "\n\n"][..]),
    ) {
        let line = |(name, slots, sign, tail): &(String, u32, &str, String)| format!("{name}{sign}{slots}{tail}");
        let text = lines.iter().map(line).collect::<Vec<_>>().join(ending);
        let expected: Vec<_> = lines.iter().map(|(name, slots, ..)| host(name, Some(*slots))).collect();
        prop_assert_eq!(hosts::parse_file(&text), Ok(expected));
    }

    #[test]
    fn a_rank_file_reads_back_in_any_order(
        lines in vec((any::<Option<u8>>(), 0..40usize, 0..4usize), 1..6)
            .prop_flat_map(|lines| Just(Vec::from_iter(lines.into_iter().enumerate())).prop_shuffle()),
    ) {
        let line = |(rank, (socket, first, more)): &(usize, (Option<u8>, usize, usize))| {
            let socket = socket.map(|socket| format!("{socket}:")).unwrap_or_default();
            format!("rank {rank}=h{rank} slot={socket}{first}-{} # note\n", first + more)
        };
        let entries = rank_file::parse(&String::from_iter(lines.iter().map(line))).unwrap();
        for (rank, (socket, first, more)) in lines {
            let cores = rank_file::Cores { socket: socket.map(usize::from), numbers: Some((first..=first + more).collect()) };
            prop_assert_eq!(&entries[rank], &rank_file::Entry { host: Some(format!("h{rank}")), cores: vec![cores] });
        }
    }

    #[test]
    fn no_text_gives_a_host_that_could_pass_for_a_flag(text in "[-a1:=,#é\\[\\] \r\n]{0,12}") {
        for host in [hosts::parse_file(&text), hosts::parse_list(&text)].into_iter().flatten().flatten() {
            prop_assert!(!host.name.is_empty() && !host.name.starts_with('-') && host.slots != Some(0));
        }
    }

    #[test]
    fn a_cpu_list_is_the_union_of_its_ranges(ranges in vec((0..40usize, 0..5usize), 1..5)) {
        let text: Vec<_> = ranges.iter().map(|(first, more)| format!("{first}-{}", first + more)).collect();
        let is_named = |cpu: &usize| ranges.iter().any(|&(first, more)| (first..=first + more).contains(cpu));
        prop_assert_eq!(cpu_list(&text.join(",")), Some((0..50).filter(is_named).collect()));
    }
}
