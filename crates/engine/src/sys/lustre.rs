//! The layout of a Lustre file, through the extended attribute that Lustre's own library uses.

use std::ffi::CStr;
use std::fs::File;

use rustix::fs::XattrFlags;

/// Has `open` create a file without a layout, so that it can still be given one. Elsewhere it does nothing.
pub const DELAY_LAYOUT: i32 = libc::O_NOCTTY | libc::O_ASYNC;

const ATTRIBUTE: &CStr = c"lustre.lov";
const LONGEST_ATTRIBUTE: usize = 64 << 10;

/// `struct lov_user_md_v1` and `_v3` start with these, and have the stripes' size and count at the same places.
const PLAIN: u32 = 0x0BD1_0BD0;
const IN_POOL: u32 = 0x0BD3_0BD0;
const RAID0: u32 = 1;
const SIZE_AT: usize = 24;
const COUNT_AT: usize = 28;

/// `struct lov_comp_md_v1`: a header, and an entry for each part of the file that says where its plain layout is.
const COMPOSITE: u32 = 0x0BD6_0BD0;
const ENTRY_COUNT_AT: usize = 14;
const HEADER_BYTES: usize = 32;
const ENTRY_BYTES: usize = 48;
const LAYOUT_AT: usize = 24;

/// Zero asks for the folder's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stripes {
    pub size: u32,
    pub count: u16,
}

impl Stripes {
    /// Sizes are multiples of this.
    pub const GRANULE: u32 = 64 << 10;
    /// The count that stands for all storage targets.
    pub const ALL: u16 = u16::MAX;

    /// Says whether the file took the layout. One that has a layout keeps it.
    pub fn apply(self, file: &File) -> bool {
        rustix::fs::fsetxattr(file, ATTRIBUTE, &self.encode(), XattrFlags::empty()).is_ok()
    }

    pub fn of(file: &File) -> Option<Self> {
        let mut layout = vec![0; LONGEST_ATTRIBUTE];
        let len = rustix::fs::fgetxattr(file, ATTRIBUTE, &mut layout[..]).ok()?;
        Self::decode(&layout[..len])
    }

    fn encode(self) -> Vec<u8> {
        let (object, any_first_target) = ([0; 16], u16::MAX.to_ne_bytes());
        let (size, count) = (self.size.to_ne_bytes(), self.count.to_ne_bytes());
        [&PLAIN.to_ne_bytes()[..], &RAID0.to_ne_bytes(), &object, &size, &count, &any_first_target].concat()
    }

    /// Of a composite layout, the last part's, which holds the bulk of a long file.
    fn decode(mut layout: &[u8]) -> Option<Self> {
        let word = |bytes: &[u8], at| Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
        let half = |bytes: &[u8], at| Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
        if word(layout, 0)? == COMPOSITE {
            let last = usize::from(half(layout, ENTRY_COUNT_AT)?).checked_sub(1)?;
            layout = layout.get(word(layout, HEADER_BYTES + last * ENTRY_BYTES + LAYOUT_AT)? as usize..)?;
        }
        let stripes = Self { size: word(layout, SIZE_AT)?, count: half(layout, COUNT_AT)? };
        ([PLAIN, IN_POOL].contains(&word(layout, 0)?) && stripes.size > 0).then_some(stripes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_composite_layout_gives_its_last_part_and_a_cut_one_nothing(
            parts in proptest::collection::vec((1..u32::MAX, any::<u16>()), 1..5), cut in 3..200usize
        ) {
            let parts = Vec::from_iter(parts.into_iter().map(|(size, count)| Stripes { size, count }));
            let mut layout = vec![0; 32 + 48 * parts.len()];
            layout[..4].copy_from_slice(&0x0BD6_0BD0u32.to_ne_bytes());
            layout[14..16].copy_from_slice(&(parts.len() as u16).to_ne_bytes());
            for (index, part) in parts.iter().enumerate() {
                prop_assert_eq!(Stripes::decode(&part.encode()), Some(*part));
                let offset = layout.len() as u32;
                layout[32 + 48 * index + 24..][..4].copy_from_slice(&offset.to_ne_bytes());
                layout.extend(part.encode());
            }
            prop_assert_eq!(Stripes::decode(&layout), parts.last().copied());
            prop_assert_eq!(Stripes::decode(&layout[..layout.len().saturating_sub(cut)]), None);
        }
    }
}
