//! One running copy of a component.

use std::path::PathBuf;
use std::sync::Arc;

use cordon_policy::Limit;
use cordon_protocol::tool::ToolResult;
use wasmtime::component::{ComponentNamedList, Lift, Lower, ResourceTable, Val};
use wasmtime::{Result, Store, UpdateDeadline, format_err};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::bindings::{hooks, tools};
use crate::capabilities::files::{CurrentSession, Files};
use crate::capabilities::log;
use crate::capabilities::net::Sender;
use crate::guest::Equipped;
use crate::memory_budget::MemoryBudget;
use crate::meter::{CurrentMeter, Meter};
use crate::program::{Invocation, Program};
use crate::scheduler::{self, TICKS_PER_SLICE};
use crate::{Shared, Surroundings, content, plain};

/// A resource can hold 128 KiB of headers on the host's side, outside the guest's memory limit.
const MAX_RESOURCES: usize = 2048;

/// Each task of a component that uses streams or futures can hold a stack.
const MAX_TASK_RESOURCES: usize = 128;

/// Made in one host call, during which the guest can't be interrupted.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

/// What one host call may copy out of a guest beyond a full result, such as a file's content.
const SPARE_COPY: usize = 64 << 20;

/// What the host keeps for an instance. Each capability has its part.
pub struct State {
    pub profile: Arc<Equipped>,
    pub shared: Arc<Shared>,
    pub checkout: Option<PathBuf>,
    pub meter: CurrentMeter,
    pub table: ResourceTable,
    pub files: Files,
    pub wasi: WasiCtx,
    pub surroundings: Option<Box<Surroundings>>,
    http: WasiHttpCtx,
    sender: Sender,
    memory: MemoryBudget,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.sender }
    }
}

pub struct Instance {
    store: Store<State>,
    instance: wasmtime::component::Instance,
    program: Arc<Program>,
}

impl Instance {
    pub async fn new(
        shared: Arc<Shared>,
        program: Arc<Program>,
        meter: Arc<Meter>,
        checkout: Option<PathBuf>,
        mut surroundings: Option<Box<Surroundings>>,
    ) -> Result<Self> {
        let profile = meter.profile.clone();
        let meter = CurrentMeter::new(meter);
        let mut wasi = WasiCtx::builder();
        wasi.max_random_size(MAX_RANDOM_BYTES).allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        log::prepare(&mut wasi, &meter);
        let current = CurrentSession {
            disk: Arc::clone(&shared.disk),
            meter: meter.clone(),
            checkout: checkout.clone(),
        };
        let files = Files::new(current, surroundings.is_some());
        if let Some(surroundings) = &mut surroundings {
            surroundings.connect(&mut wasi);
        }
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        let state = State {
            table,
            shared: Arc::clone(&shared),
            checkout,
            files,
            surroundings,
            wasi: wasi.build(),
            http: WasiHttpCtx::new(),
            sender: Sender::new(shared, meter.clone()),
            memory: MemoryBudget::new(meter.clone(), profile.limits.get(Limit::Memory)),
            profile,
            meter,
        };
        let mut store = Store::new(program.pre.engine(), state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(SPARE_COPY);
        if let Some(tasks) = store.concurrent_resource_table() {
            tasks.set_max_capacity(MAX_TASK_RESOURCES);
        }
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(TICKS_PER_SLICE, scheduler::give_way()))
        });
        store.set_epoch_deadline(TICKS_PER_SLICE);
        let instance = program.pre.instantiate_async(&mut store).await?;
        Ok(Self { store, instance, program })
    }

    /// Readies a warm instance for another call.
    pub fn reuse(mut self, meter: Arc<Meter>) -> Self {
        self.store.data().meter.set(meter);
        self.store.set_epoch_deadline(TICKS_PER_SLICE);
        self
    }

    pub async fn list(mut self) -> Result<(Vec<tools::Tool>, Vec<hooks::Subscription>)> {
        let mut listed = (Vec::new(), Vec::new());
        if self.program.tools.is_some() {
            listed.0 = self.tools()?.call_list_tools(&mut self.store).await?;
        }
        if self.program.hooks.is_some() {
            listed.1 = self.hooks()?.call_subscriptions(&mut self.store).await?;
        }
        Ok(listed)
    }

    pub async fn handle(&mut self, session: hooks::Session, event: hooks::Event) -> Result<hooks::Answer> {
        self.hooks()?.call_handle(&mut self.store, &session, &event).await
    }

    pub async fn invoke(&mut self, invocation: Invocation) -> Result<ToolResult> {
        let max = self.store.data().profile.limits.get(Limit::Result) as usize;
        let result = match invocation {
            Invocation::Listed { name, arguments } => {
                self.store.set_hostcall_fuel(max + SPARE_COPY);
                let returned = self.tools()?.call_call_tool(&mut self.store, &name, &arguments).await?;
                (content::size(&returned) <= max).then(|| content::to_result(returned))
            }
            Invocation::Function { export, arguments, has_result } => {
                // Each byte of a list arrives as a whole `Val`.
                self.store.set_hostcall_fuel((max * size_of::<Val>()).max(SPARE_COPY));
                let function = self.instance.get_func(&mut self.store, export);
                let function = function.ok_or_else(|| format_err!("the export is not a function"))?;
                let mut results = vec![Val::Bool(false); usize::from(has_result)];
                function.call_async(&mut self.store, &arguments, &mut results).await?;
                let result_type = function.ty(&self.store).results().next();
                plain::to_result(results.pop().zip(result_type), max)
            }
        };
        result.ok_or_else(|| self.store.data().meter.get().over_limit("return a large result", Limit::Result))
    }

    pub async fn call_typed<A, R>(&mut self, function: &str, arguments: A) -> Result<R>
    where
        A: ComponentNamedList + Lower + Send + Sync + 'static,
        R: Lift + Send + Sync + 'static,
    {
        let function = self.instance.get_typed_func::<A, (R,)>(&mut self.store, function)?;
        Ok(function.call_async(&mut self.store, arguments).await?.0)
    }

    fn hooks(&mut self) -> Result<hooks::Guest> {
        let indices = self.program.hooks.as_ref().ok_or_else(|| format_err!("it exports no hooks"))?;
        indices.load(&mut self.store, &self.instance)
    }

    fn tools(&mut self) -> Result<tools::Guest> {
        let indices = self.program.tools.as_ref().ok_or_else(|| format_err!("it exports no tools"))?;
        indices.load(&mut self.store, &self.instance)
    }
}
