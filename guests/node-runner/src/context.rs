//! Carries the layer's asynchronous context from where a promise gets a reaction to where that runs.

use std::cell::Cell;
use std::ptr::NonNull;

use rquickjs::{Ctx, Object, Result, Value, qjs};

use crate::bindings::{define, layer_function};

thread_local! {
    /// Most servers never set one, and are spared a call for each `await`.
    static HAS_CONTEXT: Cell<bool> = const { Cell::new(false) };
}

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "setHasContext", |has_context: bool| HAS_CONTEXT.set(has_context))
}

/// The engine calls this with a reaction's handler, which stays the engine's, and keeps the result. See `cc`.
#[unsafe(no_mangle)]
extern "C" fn runner_bind(context: NonNull<qjs::JSContext>, handler: qjs::JSValue) -> qjs::JSValue {
    // SAFETY: the engine passes its live context and a value in it. Each `JS_DupValue` makes the reference that is kept.
    unsafe {
        if !HAS_CONTEXT.get() || qjs::JS_IsUndefined(handler) {
            return qjs::JS_DupValue(context.as_ptr(), handler);
        }
        let ctx = Ctx::from_raw(context);
        let handler = Value::from_raw(ctx.clone(), qjs::JS_DupValue(context.as_ptr(), handler));
        let bound: Value = layer_function(&ctx, "bindToContext")
            .and_then(|bind| bind.call((handler,)))
            .expect("binding only allocates");
        qjs::JS_DupValue(context.as_ptr(), bound.as_raw())
    }
}
