//! Runs a skill's script in an interpreter that is a component, with real streams and folders of its own.

use std::sync::Arc;

use cordon_files::Session;
use cordon_policy::Limit;
use tokio::net::unix::pipe;
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, Lower};
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{AsyncStdinStream, AsyncStdoutStream};

use crate::instance::Instance;
use crate::meter::Meter;
use crate::scheduler::Lane;
use crate::{Guest, Observer, Program, Sandbox};

/// How much output may wait for its reader.
const BUFFER: usize = 64 << 10;

/// What a script has that a tool doesn't.
pub struct Surroundings {
    /// Without them it has no input, and what it prints goes to the log.
    pub streams: Option<(pipe::Receiver, [pipe::Sender; 2])>,
    pub variables: Vec<(String, String)>,
    pub directory: String,
}

pub struct Script {
    pub guest: Arc<Guest>,
    pub interpreter: Arc<Program>,
    /// Whoever runs the script ends this.
    pub files: Arc<Session>,
    pub surroundings: Surroundings,
    pub observer: Arc<dyn Observer>,
}

/// Why an interpreter can't run a script.
#[derive(Debug, Clone, ComponentType, Lift)]
#[component(record)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    /// Completes "the script …".
    pub description: String,
}

#[derive(Debug, Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
pub enum ObstacleKind {
    #[component(name = "missing-package")]
    MissingPackage,
    #[component(name = "unsupported")]
    Unsupported,
}

impl Surroundings {
    pub(crate) fn connect(&mut self, wasi: &mut WasiCtxBuilder) {
        if let Some((input, [output, errors])) = self.streams.take() {
            wasi.stdin(AsyncStdinStream::new(input));
            wasi.stdout(AsyncStdoutStream::new(BUFFER, output))
                .stderr(AsyncStdoutStream::new(BUFFER, errors));
        }
    }
}

impl Sandbox {
    /// Calls one of the interpreter's functions on a new instance. The error says why it was stopped.
    pub async fn interpret<A, R>(
        &self,
        script: Script,
        function: &'static str,
        arguments: A,
    ) -> Result<R, String>
    where
        A: ComponentNamedList + Lower + Send + Sync + 'static,
        R: Lift + Send + Sync + 'static,
    {
        let Script { guest, interpreter, files, surroundings, observer } = script;
        let checkout = files.rights().checkout.clone();
        let meter = Meter::new(&guest, observer, String::new(), false, None);
        meter.files.get_or_init(|| files);
        let shared = Arc::clone(&self.shared);
        let guest_meter = Arc::clone(&meter);
        let work = async move {
            let _permit = shared.running[Lane::Calls as usize].clone().acquire_owned().await?;
            let mut instance =
                Instance::new(shared, interpreter, guest_meter, checkout, Some(surroundings.into())).await?;
            instance.call_typed(function, arguments).await
        };
        self.run(&meter, Limit::Time, Box::pin(work)).await
    }
}
