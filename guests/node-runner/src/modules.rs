//! ES modules. The engine compiles and links them, and the layer finds and reads them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Module, Object, Result, Value};

use crate::bindings::{define, layer_function};

thread_local! {
    /// By URL. The engine keeps a module for as long as it lives itself.
    static DECLARED: RefCell<BTreeMap<String, Module<'static>>> = const { RefCell::new(BTreeMap::new()) };
}

pub struct LayerResolver;
pub struct LayerLoader;

impl Resolver for LayerResolver {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        layer_function(ctx, "resolveImport")?.call((specifier, importer))
    }
}

impl Loader for LayerLoader {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        url: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        declare(ctx, url)
    }
}

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "declareModule", |ctx: Ctx, url: String| declare(&ctx, &url).map(drop))?;
    define(system, "evaluateModule", evaluate)
}

/// Compiles a module and all that it imports.
fn declare<'js>(ctx: &Ctx<'js>, url: &str) -> Result<Module<'js>> {
    if let Some(module) = DECLARED.with_borrow(|declared| declared.get(url).cloned()) {
        // SAFETY: there is one context, which is never freed, so only the name of its lifetime changes.
        return Ok(unsafe { std::mem::transmute::<Module<'static>, Module<'js>>(module) });
    }
    let source: String = layer_function(ctx, "sourceOf")?.call((url,))?;
    let module = Module::declare(ctx.clone(), url, source)?;
    layer_function(ctx, "fillMeta")?.call::<_, ()>((url, module.meta()?))?;
    // SAFETY: as above.
    let kept = unsafe { std::mem::transmute::<Module<'js>, Module<'static>>(module.clone()) };
    DECLARED.with_borrow_mut(|declared| declared.insert(url.into(), kept));
    Ok(module)
}

/// Gives `promise`, and `namespace` unless the module is waiting at an `await`. Throws what the module has thrown.
fn evaluate<'js>(ctx: Ctx<'js>, url: String) -> Result<Object<'js>> {
    let (module, promise) = declare(&ctx, &url)?.eval()?;
    let evaluation = Object::new(ctx)?;
    if promise.state() != PromiseState::Pending {
        promise.result::<Value>().transpose()?;
        evaluation.set("namespace", module.namespace()?)?;
    }
    evaluation.set("promise", promise)?;
    Ok(evaluation)
}
