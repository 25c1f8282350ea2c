//! An MPI function's name as it travels between ranks.

/// The longest name has 35 characters.
pub const WORDS: usize = 5;

pub fn pack(name: &str) -> [u64; WORDS] {
    let byte = |at: usize| name.as_bytes().get(at).copied().unwrap_or(0);
    std::array::from_fn(|word| u64::from_le_bytes(std::array::from_fn(|at| byte(8 * word + at))))
}

pub fn unpack(words: &[u64]) -> String {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).map(char::from).collect()
}
