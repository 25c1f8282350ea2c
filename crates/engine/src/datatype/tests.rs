//! Checks compiled datatypes against a flat type map built straight from the standard's definitions.

use super::*;
use crate::Class;
use crate::sys::{Address, Span};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

type Entries = Vec<(Primitive, i64)>;

/// Marks the last byte of a type's extent, which types built on it must cover. No generated type holds this one.
const PADDING: Primitive = Primitive::Uint8;

fn bounds(entries: &Entries) -> (i64, i64) {
    let of = |marker| entries.iter().filter(move |entry| entry.0 == marker).map(|entry| entry.1);
    let lb = of(Primitive::Lb).min().or(entries.iter().map(|entry| entry.1).min()).unwrap_or(0);
    let ub = of(Primitive::Ub).max().unwrap_or_else(|| {
        let alignment = entries.iter().map(|entry| entry.0.alignment() as i64).max().unwrap_or(1);
        let end = entries.iter().map(|&(primitive, at)| at + primitive.size() as i64).max().unwrap_or(0);
        (end..).find(|ub| (ub - lb) % alignment == 0).unwrap()
    });
    (lb, ub - lb)
}

fn resized(mut entries: Entries, lb: i64, extent: i64) -> Entries {
    entries.retain(|entry| entry.0.composition() != Composition::Marker);
    entries.extend([(Primitive::Lb, lb), (Primitive::Ub, lb + extent)]);
    entries
}

fn block(of: &Datatype, length: i64, at: i64, unit: Unit) -> Entries {
    let entries = padded(of);
    let extent = bounds(&entries).1;
    let at = if unit == Unit::Bytes { at } else { at * extent };
    (0..length)
        .flat_map(|i| entries.iter().map(move |&(kind, offset)| (kind, at + i * extent + offset)))
        .collect()
}

/// Takes the elements of an array whose index in every dimension is marked.
fn masked(mut masks: Vec<Vec<bool>>, order: Order, of: &Datatype) -> Entries {
    if order == Order::Fortran {
        masks.reverse();
    }
    let mask = masks.iter().fold(vec![true], |outer, inner| {
        outer.iter().flat_map(|&a| inner.iter().map(move |&b| a && b)).collect()
    });
    let taken = (0..mask.len()).filter(|&i| mask[i]).flat_map(|i| block(of, 1, i as i64, Unit::Elements));
    resized(taken.collect(), 0, mask.len() as i64 * bounds(&padded(of)).1)
}

fn padded(datatype: &Datatype) -> Entries {
    let mut entries = by_recipe(datatype);
    let (lb, extent) = bounds(&entries);
    if datatype.size() > 0 && entries.iter().all(|entry| entry.0 != Primitive::Ub) {
        entries.push((PADDING, lb + extent - 1));
    }
    entries
}

fn flatten(datatype: &Datatype, count: u64) -> Entries {
    block(datatype, count as i64, 0, Unit::Bytes).into_iter().filter(|entry| entry.0 != PADDING).collect()
}

fn by_recipe(datatype: &Datatype) -> Entries {
    match &datatype.constructor {
        &Constructor::Named(primitive) | &Constructor::Parameterized { primitive, .. } => {
            match primitive.composition() {
                Composition::Pair(value, index) => vec![(value, 0), (index, primitive.index_offset() as i64)],
                _ => vec![(primitive, 0)],
            }
        }
        Constructor::Dup(of) => padded(of),
        Constructor::Contiguous { count, of } => block(of, *count, 0, Unit::Bytes),
        Constructor::Vector { count, length, stride, unit, of } => {
            (0..*count).flat_map(|i| block(of, *length, i * stride, *unit)).collect()
        }
        Constructor::Indexed { lengths, displacements, unit, of } => {
            let length = |i: usize| match lengths {
                Lengths::Same(length) => *length,
                Lengths::Each(lengths) => lengths[i],
            };
            displacements.iter().enumerate().flat_map(|(i, &at)| block(of, length(i), at, *unit)).collect()
        }
        Constructor::Struct(fields) => {
            fields.iter().flat_map(|f| block(&f.of, f.length, f.displacement, Unit::Bytes)).collect()
        }
        Constructor::Subarray { shape, of } => {
            let mask =
                |d: &SubarrayDim| (0..d.size).map(|i| (d.start..d.start + d.subsize).contains(&i)).collect();
            masked(shape.dimensions.iter().map(mask).collect(), shape.order, of)
        }
        Constructor::Darray { shape, of } => {
            let mask = |(k, d): (usize, &DarrayDim)| {
                let later: i32 = shape.dimensions[k + 1..].iter().map(|d| d.processes).product();
                let (processes, mine) = (i64::from(d.processes), i64::from(shape.rank / later % d.processes));
                let default = if d.distribution == Distribution::Cyclic {
                    1
                } else {
                    (d.size + processes - 1) / processes
                };
                (0..d.size).map(|i| i / d.argument.map_or(default, i64::from) % processes == mine).collect()
            };
            masked(shape.dimensions.iter().enumerate().map(mask).collect(), shape.order, of)
        }
        Constructor::Resized { lb, extent, of } => resized(padded(of), *lb, *extent),
    }
}

fn recipes(old: BoxedStrategy<Rc<Datatype>>) -> impl Strategy<Value = Constructor> {
    let unit = || prop_oneof![Just(Unit::Elements), Just(Unit::Bytes)];
    let order = || prop_oneof![Just(Order::C), Just(Order::Fortran)];
    let field = (0..3i64, -8..40i64, old.clone()).prop_map(|(length, displacement, of)| Field {
        length,
        displacement,
        of,
    });
    let section = (0..3i64, 0..4i64, 0..2i64).prop_map(|(start, subsize, rest)| SubarrayDim {
        size: start + subsize + rest,
        subsize,
        start,
    });
    let spread = (1..8i64, 1..4, 0..5).prop_map(|(size, processes, kind)| match kind {
        0 => DarrayDim { size, distribution: Distribution::None, argument: None, processes: 1 },
        1 => DarrayDim { size, distribution: Distribution::Block, argument: None, processes },
        _ => DarrayDim {
            size,
            distribution: Distribution::Cyclic,
            argument: (kind > 2).then_some(kind - 1),
            processes,
        },
    });
    prop_oneof![
        (0..5i64, old.clone()).prop_map(|(count, of)| Constructor::Contiguous { count, of }),
        (0..10i64, 0..4i64, -4..9i64, unit(), old.clone()).prop_map(|(count, length, stride, unit, of)| {
            Constructor::Vector { count, length, stride, unit, of }
        }),
        (vec((0..4i64, -4..12i64), 0..6), any::<bool>(), unit(), old.clone()).prop_map(
            |(blocks, same, unit, of)| {
                let (lengths, displacements) = blocks.into_iter().unzip();
                let lengths = if same { Lengths::Same(1) } else { Lengths::Each(lengths) };
                Constructor::Indexed { lengths, displacements, unit, of }
            }
        ),
        vec(field, 0..5).prop_map(Constructor::Struct),
        (vec(section, 1..3), order(), old.clone()).prop_map(|(dimensions, order, of)| {
            Constructor::Subarray { shape: Subarray { dimensions, order }, of }
        }),
        (vec(spread, 1..3), 0..9, order(), old.clone()).prop_map(|(dimensions, rank, order, of)| {
            let size = dimensions.iter().map(|d| d.processes).product();
            Constructor::Darray { shape: Darray { size, rank: rank % size, dimensions, order }, of }
        }),
        (-8..8i64, -8..48i64, old).prop_map(|(lb, extent, of)| Constructor::Resized { lb, extent, of }),
    ]
}

fn datatypes() -> impl Strategy<Value = Rc<Datatype>> {
    use Primitive::*;
    let leaves = proptest::sample::select(&[Char, Short, Int, Long, Double, DoubleInt, ShortInt, Lb, Ub][..]);
    let nested = |old| recipes(old).prop_map(|constructor| Datatype::new(constructor).unwrap());
    let upto = |levels| {
        (0..levels).fold(leaves.clone().prop_map(Datatype::primitive).boxed(), |old, _| nested(old).boxed())
    };
    prop_oneof![upto(1), upto(2), upto(3)]
}

/// The offset of each byte of the stream.
fn offsets(datatype: &Rc<Datatype>, count: u64) -> Vec<i64> {
    let entries = flatten(datatype, count);
    entries.iter().flat_map(|&(primitive, at)| at..at + primitive.size() as i64).collect()
}

/// Memory that holds `count` elements, and the offset of its first byte.
struct Memory(Vec<u8>, i64);

impl Memory {
    fn new(datatype: &Datatype, count: u64, seed: usize) -> Self {
        let (low, len) = datatype.span(count);
        Self((0..len).map(|i| ((i + seed) % 251) as u8).collect(), low)
    }

    fn at(&mut self, offset: i64) -> &mut u8 {
        &mut self.0[(offset - self.1) as usize]
    }

    fn buffer(&mut self, datatype: &Rc<Datatype>, count: u64) -> Buffer {
        // SAFETY: the memory spans the elements, and each test drops it after the buffer.
        unsafe { Buffer::new(Address::of(self.0.as_mut_ptr()).offset(-self.1), count, datatype) }
    }
}

fn counts() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 0..4u64, 1 => 60..140u64]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn sizes_and_bounds_match_the_type_map(datatype in datatypes()) {
        let bytes = offsets(&datatype, 1);
        let (low, end) = (bytes.iter().min().map_or(0, |low| *low), bytes.iter().max().map_or(0, |high| high + 1));
        prop_assert_eq!(datatype.size(), bytes.len() as u64);
        prop_assert_eq!(datatype.progression() == Progression::Ascending, bytes.is_sorted_by(|a, b| a < b));
        prop_assert_eq!((datatype.lb, datatype.extent), bounds(&padded(&datatype)));
        prop_assert_eq!((datatype.true_lb, datatype.true_extent), (low, end - low));
        prop_assert!(!datatype.is_dense() || offsets(&datatype, 3).into_iter().eq(low..low + 3 * bytes.len() as i64));
    }

    #[test]
    fn any_range_packs_unpacks_and_walks_as_the_type_map_says(
        datatype in datatypes(), count in counts(), cuts in any::<[usize; 2]>(), whole in any::<bool>()
    ) {
        let offsets = offsets(&datatype, count);
        let start = if whole { 0 } else { cuts[0] % (offsets.len() + 1) };
        let len = if whole { offsets.len() } else { cuts[1] % (offsets.len() - start + 1) };
        let offsets = &offsets[start..][..len];
        let (mut memory, mut expected) = (Memory::new(&datatype, count, 0), Memory::new(&datatype, count, 0));
        let buffer = memory.buffer(&datatype, count);

        let runs: Vec<Run> = datatype.runs(start as u64..(start + len) as u64).collect();
        prop_assert!(runs.iter().flat_map(|run| run.offset..run.end()).eq(offsets.iter().copied()));
        prop_assert!(runs.windows(2).all(|pair| pair[0].end() != pair[1].offset));
        let expand = |Series { first, count, stride }| (0..count as i64).map(move |i| Run { offset: first.offset + i * stride, ..first });
        prop_assert!(datatype.runs(start as u64..(start + len) as u64).in_series().flat_map(expand).eq(runs));

        let mut packed = vec![0u8; len];
        buffer.pack_into(start, Span::of(&mut packed));
        prop_assert_eq!(&packed, &offsets.iter().map(|&at| *expected.at(at)).collect::<Vec<_>>());

        // The new value depends only on the place, so overlapping entries agree on it.
        packed.iter_mut().for_each(|byte| *byte = !*byte);
        offsets.iter().zip(&packed).for_each(|(&at, &byte)| *expected.at(at) = byte);
        buffer.unpack_from(start, Span::of(&mut packed));
        prop_assert_eq!(memory.0, expected.0);
    }

    #[test]
    fn copies_go_between_any_two_layouts(from in datatypes(), count in counts(), length in 1..40i64) {
        let of = Datatype::primitive(Primitive::Byte);
        let to = Datatype::new(Constructor::Vector { count: 300, length, stride: length + 3, unit: Unit::Bytes, of }).unwrap();
        let (mut source, mut target, mut expected) = (Memory::new(&from, count, 7), Memory::new(&to, 1, 0), Memory::new(&to, 1, 0));
        target.buffer(&to, 1).copy_from(&source.buffer(&from, count));
        offsets(&to, 1).into_iter().zip(offsets(&from, count)).for_each(|(to, from)| *expected.at(to) = *source.at(from));
        prop_assert_eq!(target.0, expected.0);
    }

    #[test]
    fn elements_are_counted_and_converted_in_order(datatype in datatypes()) {
        let (mut bytes, mut external) = (0, 0);
        let basic = flatten(&datatype, 2).into_iter().map(|entry| entry.0).filter(|kind| kind.size() > 0);
        for (elements, primitive) in basic.enumerate() {
            prop_assert_eq!(datatype.elements_in(bytes), Some(elements as u64));
            prop_assert_eq!(datatype.elements_in(bytes + 1).is_some(), primitive.size() == 1);
            prop_assert_eq!(datatype.whole_elements(elements as u64, Measure::Elements).get(Measure::Bytes), bytes);
            prop_assert_eq!(datatype.signature.stretch_at(bytes).0, primitive);
            (bytes, external) = (bytes + primitive.size() as u64, external + primitive.external_size() as u64);
        }
        prop_assert_eq!(2 * datatype.external_size(), external);
        prop_assert_eq!(2 * datatype.in_external_file().unwrap().size(), external);
    }
}

fn vector(count: i64, stride: i64, of: Rc<Datatype>) -> Result<Rc<Datatype>> {
    Datatype::new(Constructor::Vector { count, length: 1, stride, unit: Unit::Elements, of })
}

#[test]
fn huge_types_stay_small_and_overflow_is_refused() {
    let row = vector(1 << 24, 2, Datatype::primitive(Primitive::Int)).unwrap();
    let plane = vector(1 << 24, 3, row.clone()).unwrap();
    assert_eq!(plane.size(), 1 << 50);
    assert_eq!(plane.offset_of(5 * row.size() + 9), Some(15 * row.extent + 17));
    assert_eq!(vector(1 << 24, 1, plane).unwrap_err().class(), Class::Count);
}

#[test]
fn the_deepest_nesting_works_and_deeper_is_refused() {
    // Far too little for recursion to that depth.
    std::thread::Builder::new().stack_size(64 << 10).spawn(nest_to_the_limit).unwrap().join().unwrap();
}

fn nest_to_the_limit() {
    let byte = Datatype::primitive(Primitive::Byte);
    let wrap = |of: Rc<Datatype>| {
        let last = Field { length: 1, displacement: of.extent + 1, of: byte.clone() };
        Datatype::new(Constructor::Struct(vec![Field { length: 1, displacement: 0, of }, last]))
    };
    let deepest = (0..MAX_DEPTH).fold(Datatype::primitive(Primitive::Char), |of, _| wrap(of).unwrap());
    let mut memory = Memory::new(&deepest, 1, 0);
    let mut packed = vec![0u8; deepest.size() as usize - 1];
    memory.buffer(&deepest, 1).pack_into(1, Span::of(&mut packed));
    assert!(packed.iter().eq(memory.0.iter().step_by(2).skip(1)));
    assert_eq!(deepest.in_external_file().unwrap().size(), deepest.size());
    assert_eq!(wrap(deepest).unwrap_err().class(), Class::Type);
}

#[test]
fn long_double_has_the_c_compilers_layout() {
    // SAFETY: `binary128.c` defines it so.
    unsafe extern "C" {
        safe static fastbox_long_double_layout: [u8; 2];
    }
    assert_eq!(
        fastbox_long_double_layout.map(usize::from),
        [Scalar::LongDouble.size(), Scalar::LongDouble.alignment()]
    );
}

#[test]
fn external32_is_big_endian_with_the_standards_sizes() {
    let minus_one_and_a_half = [&[0xbf, 0xff, 0x80][..], &[0; 13]].concat();
    type Case<'a> = (Primitive, Option<&'a [u8]>, &'a [u8]);
    let cases: [Case; 5] = [
        (Primitive::Long, Some(&(-2 as std::ffi::c_long).to_ne_bytes()), &[0xff, 0xff, 0xff, 0xfe]),
        (Primitive::UnsignedLong, Some(&0x8000_0001usize.to_ne_bytes()), &[0x80, 0, 0, 1]),
        (Primitive::Wchar, Some(&0x20acu32.to_ne_bytes()), &[0x20, 0xac]),
        (
            Primitive::Complex,
            Some(&[1f32, -2.0].map(f32::to_ne_bytes).concat()),
            &[0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0],
        ),
        (Primitive::LongDouble, None, &minus_one_and_a_half),
    ];
    for (primitive, native, external) in cases {
        let datatype = Datatype::primitive(primitive);
        let (mut memory, mut encoded) = (Memory::new(&datatype, 1, 0), vec![0u8; external.len()]);
        let buffer = memory.buffer(&datatype, 1);
        let converter = || Converter::new(buffer.clone(), datatype.clone());
        assert_eq!(converter().decode(Span::of(&mut external.to_vec())), external.len());
        assert_eq!(converter().encode(Span::of(&mut encoded)), external.len());
        assert_eq!(encoded, external);
        assert!(native.is_none_or(|native| native == memory.0), "{primitive:?}");
    }
}
