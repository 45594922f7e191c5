//! Hashes as text.

/// Two lowercase hex digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Six hex digits that keep a cleaned name apart from others that clean alike.
pub fn short_hash(original: &str) -> String {
    format!("{:06x}", fnv1a(original) >> 8)
}

/// The 32-bit FNV-1a hash. Tools' names hold it, so it can never change.
pub(crate) fn fnv1a(text: &str) -> u32 {
    let mut hash = 0x811c_9dc5_u32;
    for byte in text.bytes() {
        hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    }
    hash
}
