//! The job with which the daemon tries a back end. It needs no program of the image's.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use crate::protocol::{BOOT_ID, PROBE_FILE, PROXY_PORT};

pub fn run() -> io::Result<()> {
    fs::write(PROBE_FILE, io::read_to_string(io::stdin())?)
        .map_err(|error| io::Error::other(format!("can't write to the job's home: {error}")))?;
    ask_proxy().map_err(|error| io::Error::other(format!("the proxy doesn't answer: {error}")))?;
    println!("{}", fs::read_to_string(BOOT_ID).unwrap_or_default());
    Ok(())
}

/// The request is not valid, so the proxy answers it without connecting anywhere.
fn ask_proxy() -> io::Result<()> {
    let mut proxy = TcpStream::connect((Ipv4Addr::LOCALHOST, PROXY_PORT))?;
    proxy.write_all(b"probe\n\n")?;
    let mut start = [0; 4];
    proxy.read_exact(&mut start)?;
    if start == *b"HTTP" { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
}
