//! A place in the program, in a form that any process can read.

use crate::sys::{backtrace, python};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    #[default]
    Unknown,
    /// The path of a program or library, and an address as that file has it.
    Code {
        file: String,
        offset: u64,
    },
    Script(python::Frame),
}

impl Place {
    pub fn of_code(address: usize) -> Self {
        backtrace::locate(address)
            .map_or(Self::Unknown, |(file, offset)| Self::Code { file, offset: offset as u64 })
    }

    /// One line with no control character; any in a name becomes `?`.
    pub fn encode(&self) -> String {
        let text = match self {
            Self::Unknown => String::new(),
            Self::Code { file, offset } => format!("code {offset:x} {file}"),
            Self::Script(python::Frame { file, line, function }) => {
                format!("script {line} {} {file}", function.replace(' ', "_"))
            }
        };
        text.replace(char::is_control, "?")
    }

    /// What [`Self::encode`] did not make is unknown.
    pub fn decode(text: &str) -> Self {
        let decode = || {
            let (kind, rest) = text.split_once(' ')?;
            let (number, rest) = rest.split_once(' ')?;
            match kind {
                "code" => {
                    Some(Self::Code { file: rest.into(), offset: u64::from_str_radix(number, 16).ok()? })
                }
                "script" => {
                    let ((function, file), line) = (rest.split_once(' ')?, number.parse().ok()?);
                    Some(Self::Script(python::Frame { file: file.into(), line, function: function.into() }))
                }
                _ => None,
            }
        };
        decode().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_place_survives_its_encoding(file in "[ -~é]*", function in "[a-z<>_]*", offset: u64, line: u32) {
            let script = Place::Script(python::Frame { file: file.clone(), line, function });
            for place in [Place::Unknown, Place::Code { file, offset }, script] {
                prop_assert_eq!(Place::decode(&place.encode()), place);
            }
        }

        #[test]
        fn any_text_decodes_to_a_place_that_encodes_as_one_line(text in "(code|script)? [0-9]* (.|\n|\t)*") {
            prop_assert!(!Place::decode(&text).encode().contains(char::is_control));
        }
    }
}
