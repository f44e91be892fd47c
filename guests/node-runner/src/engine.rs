//! The JavaScript engine, and calls into the layer.

use std::cell::OnceCell;

use rquickjs::context::EvalOptions;
use rquickjs::module::{Module, WriteOptions};
use rquickjs::{CaughtError, Context, Ctx, Function, Object, Result, Runtime, Value, qjs};

use crate::bindings::{define, layer_function, set_layer};
use crate::{clock, codecs, context, files, heap, http, modules, streams, urls};

/// A collection writes to every object, which makes each page of a saved heap the instance's own. So the first one
/// waits until this much more is in use.
const ROOM_BEFORE_COLLECTING: usize = 16 << 20;

thread_local! {
    static CONTEXT: OnceCell<Context> = const { OnceCell::new() };
}

/// `source` is a module whose default export takes the system calls, and gives the layer's own functions.
pub fn compile_layer(source: String) -> Vec<u8> {
    let runtime = Runtime::new().expect("there is memory for an engine");
    runtime.set_max_stack_size(0);
    Context::full(&runtime).expect("there is memory for an engine").with(|ctx| {
        let options = WriteOptions { strip_source: true, ..WriteOptions::default() };
        let module = Module::declare(ctx.clone(), "node:internal", source);
        module.and_then(|module| module.write(options)).unwrap_or_else(|error| fail(&ctx, error))
    })
}

pub fn start(layer: Vec<u8>) {
    let runtime = Runtime::new().expect("there is memory for an engine");
    // The host's limit on the stack stops the run. The engine's would be an exception, which a server can swallow.
    runtime.set_max_stack_size(0);
    runtime.set_loader(modules::LayerResolver, modules::LayerLoader);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, is_handled| {
        let _ = layer_function(&ctx, "trackRejection")
            .and_then(|track| track.call::<_, ()>((promise, reason, is_handled)));
    })));
    let context = Context::full(&runtime).expect("there is memory for an engine");
    context.with(|ctx| {
        let functions = start_layer(&ctx, layer).unwrap_or_else(|error| fail(&ctx, error));
        set_layer(&ctx, functions);
    });
    CONTEXT.with(|own| drop(own.set(context)));
}

fn start_layer<'js>(ctx: &Ctx<'js>, layer: Vec<u8>) -> Result<Object<'js>> {
    let system = Object::new(ctx.clone())?;
    let parts = [
        clock::install,
        codecs::install,
        context::install,
        files::install,
        heap::install,
        http::install,
        modules::install,
        streams::install,
        urls::install,
    ];
    parts.iter().try_for_each(|install| install(ctx, &system))?;
    define(&system, "runJobs", run_jobs)?;
    define(&system, "isProxy", |value: Value| value.is_proxy())?;
    define(&system, "compile", compile)?;
    // SAFETY: the host passes what `compile_layer` made of Cordon's own layer, in this same build.
    let (module, _) = unsafe { Module::load(ctx.clone(), layer.leak()) }?.eval()?;
    module.get::<_, Function>("default")?.call((system,))
}

/// Calls one of the layer's functions. They catch what a server throws, so an exception here is the layer's fault.
pub fn call<T>(name: &str, call: impl for<'js> FnOnce(Function<'js>) -> Result<T>) -> T {
    context().with(|ctx| layer_function(&ctx, name).and_then(call).unwrap_or_else(|error| fail(&ctx, error)))
}

/// Readies the heap for instances that should each change few of its pages.
pub fn tidy_heap() {
    let context = context();
    let runtime = context.runtime();
    runtime.run_gc();
    context.with(|ctx| fill_holes(&ctx));
    runtime.set_gc_threshold(runtime.memory_usage().malloc_size as usize + ROOM_BEFORE_COLLECTING);
}

/// Takes every free block for good. New objects then lie side by side at the end, and not each on a page of its own.
fn fill_holes(ctx: &Ctx) {
    let end = core::arch::wasm32::memory_size::<0>() * heap::PAGE;
    let larger = (9..=16).rev().map(|power| 1 << power);
    for size in larger.chain((1..64).rev().map(|words| words * 8)) {
        // SAFETY: the context is alive, and the blocks are never used.
        while (1..end).contains(&unsafe { qjs::js_malloc(ctx.as_raw().as_ptr(), size) }.addr()) {}
    }
}

fn context() -> Context {
    CONTEXT.with(|context| context.get().cloned()).expect("`load` has made this heap")
}

fn fail(ctx: &Ctx, error: rquickjs::Error) -> ! {
    // The host reports only the last few lines.
    panic!("the Node layer failed: {}", CaughtError::from_error(ctx, error).to_string().replace('\n', " "))
}

fn compile<'js>(ctx: Ctx<'js>, source: String, filename: String) -> Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(filename);
    ctx.eval_with_options(source, options)
}

/// Runs promises' jobs until there are none, or one throws.
fn run_jobs(ctx: Ctx) -> Result<()> {
    let mut job_context = std::ptr::null_mut();
    loop {
        // SAFETY: the context is alive, and its runtime has no other, so an exception is pending in this one.
        match unsafe {
            qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), &mut job_context)
        } {
            0 => return Ok(()),
            1 => {}
            _ => return Err(rquickjs::Error::Exception),
        }
    }
}
