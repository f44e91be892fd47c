//! What the system calls share: how they are defined, what they take and throw, and their way back into the layer.

use std::cell::OnceCell;

use rquickjs::function::IntoJsFunc;
use rquickjs::{Ctx, Function, Object, Persistent, Result, TypedArray};

/// As much as Node reads at once.
pub const CHUNK: u64 = 64 << 10;

pub type Bytes<'js> = TypedArray<'js, u8>;

thread_local! {
    /// The functions that the layer gave back when it started.
    static LAYER: OnceCell<Persistent<Object<'static>>> = const { OnceCell::new() };
}

pub fn set_layer<'js>(ctx: &Ctx<'js>, functions: Object<'js>) {
    LAYER.with(|layer| drop(layer.set(Persistent::save(ctx, functions))));
}

pub fn layer_function<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    let layer = LAYER.with(|layer| layer.get().cloned()).ok_or(rquickjs::Error::Unknown)?;
    layer.restore(ctx)?.get(name)
}

pub fn define<'js, P>(
    object: &Object<'js>,
    name: &str,
    function: impl IntoJsFunc<'js, P> + 'js,
) -> Result<()> {
    object.set(name, Function::new(object.ctx().clone(), function)?.with_name(name)?)
}

pub fn slice<'a>(bytes: &'a Bytes) -> &'a [u8] {
    // SAFETY: no JavaScript runs while a system call holds the slice, so nothing can resize or detach its buffer.
    unsafe { bytes.as_bytes() }.unwrap_or_default()
}

/// A system call fails by throwing WASI's name for the error, from which the layer makes Node's.
pub fn throw(ctx: &Ctx, name: &str) -> rquickjs::Error {
    rquickjs::String::from_str(ctx.clone(), name).map_or_else(|error| error, |name| ctx.throw(name.into()))
}
