//! WIT doc comments, from the `package-docs` section that WIT's tools write: a version byte, then JSON.

use serde_json::Value;
use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Type};

pub struct Docs {
    package: Value,
    /// The component's named types, each with the entry that documents it.
    types: Vec<(Type, Value)>,
}

impl Docs {
    /// Docs that can't be read are no docs.
    pub fn read(component: &Component, section: Option<&[u8]>) -> Self {
        let package = section.and_then(|section| serde_json::from_slice(section.get(1..)?).ok());
        let mut docs = Self { package: package.unwrap_or_default(), types: Vec::new() };
        let (shape, engine) = (component.component_type(), component.engine());
        for (name, item) in shape.imports(engine).chain(shape.exports(engine)) {
            docs.collect_types(engine, None, name, item.ty);
        }
        docs
    }

    fn collect_types(&mut self, engine: &Engine, interface: Option<&str>, name: &str, item: ComponentItem) {
        match item {
            ComponentItem::Type(kind) => {
                let entry = self.scopes(interface).find_map(|scope| scope["types"].get(name)).cloned();
                self.types.extend(entry.map(|entry| (kind, entry)));
            }
            ComponentItem::ComponentInstance(instance) if interface.is_none() => {
                for (member, item) in instance.exports(engine) {
                    self.collect_types(engine, Some(super::short_name(name)), member, item.ty);
                }
            }
            _ => {}
        }
    }

    /// The entries that may document an interface's members, or a world's own.
    fn scopes(&self, interface: Option<&str>) -> impl Iterator<Item = &Value> {
        let worlds = self.package["worlds"].as_object().into_iter().flat_map(|worlds| worlds.values());
        let scopes: Vec<&Value> = match interface {
            Some(name) => {
                let inline =
                    worlds.flat_map(|world| [&world["interface_exports"][name], &world["interfaces"][name]]);
                inline.chain([&self.package["interfaces"][name]]).collect()
            }
            None => worlds.collect(),
        };
        scopes.into_iter()
    }

    pub fn function(&self, interface: Option<&str>, name: &str) -> Option<String> {
        let mut entries =
            self.scopes(interface).flat_map(|scope| [&scope["func_exports"][name], &scope["funcs"][name]]);
        entries.find_map(|entry| entry.as_str().or(entry["docs"].as_str())).map(Into::into)
    }

    /// The docs of a record, variant, enum or flags. An alias of a simpler type can't be told from that type.
    pub fn of_type(&self, kind: &Type) -> Option<&str> {
        self.entry(kind)?["docs"].as_str()
    }

    /// The docs of a field or a case.
    pub fn member(&self, kind: &Type, name: &str) -> Option<&str> {
        self.entry(kind)?["items"][name].as_str()
    }

    fn entry(&self, kind: &Type) -> Option<&Value> {
        let is_named = matches!(kind, Type::Record(_) | Type::Variant(_) | Type::Enum(_) | Type::Flags(_));
        self.types.iter().find(|(known, _)| is_named && known == kind).map(|(_, entry)| entry)
    }
}
