//! What would be slow in JavaScript: UTF-8, digests and compression.

use std::io::Read;

use flate2::{Compression, read};
use rquickjs::{Ctx, Object, Result};
use sha2::Digest;

use crate::bindings::{Bytes, define, slice, throw};

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "encodeUtf8", encode_utf8)?;
    define(system, "decodeUtf8", |ctx: Ctx<'js>, bytes: Bytes| {
        rquickjs::String::from_str(ctx, &String::from_utf8_lossy(slice(&bytes)))
    })?;
    define(system, "isUtf8", |bytes: Bytes| str::from_utf8(slice(&bytes)).is_ok())?;
    define(system, "digest", digest)?;
    define(system, "transcode", transcode)
}

fn encode_utf8<'js>(ctx: Ctx<'js>, text: rquickjs::String<'js>) -> Result<Bytes<'js>> {
    let mut bytes = text.to_cstring()?.as_bytes().to_vec();
    // The engine encodes a lone surrogate as if it were a character. The replacement character is as long.
    for at in 0..bytes.len().saturating_sub(2) {
        if bytes[at] == 0xed && bytes[at + 1] >= 0xa0 {
            bytes[at..at + 3].copy_from_slice("\u{fffd}".as_bytes());
        }
    }
    Bytes::new_copy(ctx, bytes)
}

/// Gives nothing for an algorithm that is not here.
fn digest<'js>(ctx: Ctx<'js>, algorithm: String, bytes: Bytes) -> Result<Option<Bytes<'js>>> {
    let bytes = slice(&bytes);
    let digest = match algorithm.as_str() {
        "md5" => md5::Md5::digest(bytes).to_vec(),
        "sha1" => sha1::Sha1::digest(bytes).to_vec(),
        "sha224" => sha2::Sha224::digest(bytes).to_vec(),
        "sha256" => sha2::Sha256::digest(bytes).to_vec(),
        "sha384" => sha2::Sha384::digest(bytes).to_vec(),
        "sha512" => sha2::Sha512::digest(bytes).to_vec(),
        _ => return Ok(None),
    };
    Bytes::new_copy(ctx, digest).map(Some)
}

/// `codec` is the name of the function in Node's `zlib`.
fn transcode<'js>(ctx: Ctx<'js>, codec: String, bytes: Bytes, level: u32) -> Result<Bytes<'js>> {
    let bytes = slice(&bytes);
    let level = Compression::new(level.min(9));
    let mut reader: Box<dyn Read> = match codec.as_str() {
        "gzip" => Box::new(read::GzEncoder::new(bytes, level)),
        "deflate" => Box::new(read::ZlibEncoder::new(bytes, level)),
        "deflateRaw" => Box::new(read::DeflateEncoder::new(bytes, level)),
        "gunzip" => Box::new(read::MultiGzDecoder::new(bytes)),
        "inflate" => Box::new(read::ZlibDecoder::new(bytes)),
        "inflateRaw" => Box::new(read::DeflateDecoder::new(bytes)),
        _ => Box::new(brotli_decompressor::Decompressor::new(bytes, 4096)),
    };
    let mut output = Vec::new();
    match reader.read_to_end(&mut output) {
        Ok(_) => Bytes::new_copy(ctx, output),
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Err(throw(&ctx, "cut-short")),
        Err(_) => Err(throw(&ctx, "invalid")),
    }
}
