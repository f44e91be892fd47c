//! A package's file. It is a component, whose custom sections hold the manifest and the other parts.

use anyhow::{Result, anyhow, bail};
use wasm_encoder::{ComponentSection, ComponentSectionId, CustomSection};
use wasmparser::{BinaryReader, ComponentExportSectionReader, ComponentImportSectionReader};

pub const MANIFEST: &str = "cordon.manifest";
/// A skill's files, as a tar archive.
pub const FILES: &str = "cordon.files";
pub const WIT_DOCS: &str = wit_parser::PackageMetadata::SECTION_NAME;

const HEADER: usize = 8;

/// A file that has a component's header, and whole sections from there to its end.
pub struct PackageFile<'a> {
    header: &'a [u8],
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    whole: &'a [u8],
    /// The name and content of a custom section.
    custom: Option<(&'a str, &'a [u8])>,
}

impl<'a> PackageFile<'a> {
    pub fn empty() -> Self {
        Self { header: &wasm_encoder::Component::HEADER, sections: Vec::new() }
    }

    /// A package that has only a skill has only custom sections.
    pub fn has_component(&self) -> bool {
        self.sections.iter().any(|section| section.custom.is_none())
    }

    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if wasmparser::Parser::is_core_wasm(bytes) {
            bail!(
                "it is a core WebAssembly module, not a component\n  \
                 build it for wasm32-wasip2, or wrap it with `wasm-tools component new`"
            );
        }
        if bytes.is_empty() {
            bail!("it is empty");
        }
        if !bytes.starts_with(b"\0asm") {
            bail!(
                "it is not WebAssembly\n  an extension is one .wasm component, such as `cordon ext build` makes"
            );
        }
        let truncated =
            || anyhow!("it is truncated after {} bytes\n  download or build it again", bytes.len());
        let (header, _) = bytes.split_at_checked(HEADER).ok_or_else(truncated)?;
        if !wasmparser::Parser::is_component(bytes) {
            bail!("it has a version of the component format that this Cordon doesn't read");
        }
        let mut reader = BinaryReader::new(&bytes[HEADER..], HEADER);
        let mut sections = Vec::new();
        while !reader.eof() {
            sections.push(Self::section(&mut reader, bytes).map_err(|_| truncated())?);
        }
        Ok(Self { header, sections })
    }

    fn section(reader: &mut BinaryReader<'a>, bytes: &'a [u8]) -> wasmparser::Result<Section<'a>> {
        let start = reader.original_position();
        let id = reader.read_u8()?;
        let mut content = reader.read_reader()?;
        let custom = match id {
            0 => Some((content.read_string()?, content.read_bytes(content.bytes_remaining())?)),
            _ => None,
        };
        Ok(Section { whole: &bytes[start..reader.original_position()], custom })
    }

    pub fn custom(&self, name: &str) -> Result<Option<&'a [u8]>> {
        let mut found =
            self.sections.iter().filter_map(|section| section.custom).filter(|(found, _)| *found == name);
        match (found.next(), found.next()) {
            (first, None) => Ok(first.map(|(_, content)| content)),
            _ => bail!("it has more than one `{name}` section"),
        }
    }

    /// The names of the component's imports, and of its exports.
    pub fn names(&self) -> wasmparser::Result<(Vec<&'a str>, Vec<&'a str>)> {
        let mut imports = Vec::new();
        let mut exports = Vec::new();
        for section in &self.sections {
            let mut reader = BinaryReader::new(section.whole, 0);
            let id = reader.read_u8()?;
            let content = reader.read_reader()?;
            if id == ComponentSectionId::Import as u8 {
                for import in ComponentImportSectionReader::new(content)? {
                    imports.push(import?.name.name);
                }
            } else if id == ComponentSectionId::Export as u8 {
                for export in ComponentExportSectionReader::new(content)? {
                    exports.push(export?.name.name);
                }
            }
        }
        Ok((imports, exports))
    }

    /// The file with these custom sections in place of any that have their names.
    pub fn with(&self, customs: &[(&str, &[u8])]) -> Vec<u8> {
        let mut bytes = self.header.to_vec();
        for section in &self.sections {
            if !section.custom.is_some_and(|(name, _)| customs.iter().any(|(new, _)| *new == name)) {
                bytes.extend_from_slice(section.whole);
            }
        }
        for &(name, data) in customs {
            CustomSection { name: name.into(), data: data.into() }.append_to_component(&mut bytes);
        }
        bytes
    }
}
