//! What the resident sees of its container.

use std::fs;

use cordon_container_entry::protocol::Survey;

/// The state of a listening socket in the kernel's tables.
const LISTENING: &str = "0A";

pub fn take() -> Survey {
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs::read_to_string(table).unwrap_or_default());
    let ports = tables.iter().flat_map(|table| table.lines()).filter_map(listening_port).collect();
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut processes = processes.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    Survey { ports, is_alone: processes.all(|process| process == 1 || process == std::process::id()) }
}

/// A row has a number, the local address, the remote one and the state.
fn listening_port(row: &str) -> Option<u16> {
    let mut columns = row.split_whitespace();
    let (_, port) = columns.nth(1)?.split_once(':')?;
    u16::from_str_radix(port, 16).ok().filter(|_| columns.nth(1) == Some(LISTENING))
}
