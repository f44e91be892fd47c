//! Raw sockets and name look-ups link, since runtimes import them, and are always refused.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddress, IpAddressFamily, Network};
use wasmtime_wasi::p2::bindings::sockets::{ip_name_lookup, tcp_create_socket, udp_create_socket};
use wasmtime_wasi::p2::{DynPollable, SocketError, SocketResult, TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::WasiSocketsView;

use crate::instance::State;

type Addresses = Resource<ip_name_lookup::ResolveAddressStream>;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    tcp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    udp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    ip_name_lookup::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl State {
    fn refuse_socket<T>(&self, tried: &str) -> SocketResult<T> {
        let why = "no grant gives raw sockets; an extension uses wasi:http, under a net: grant";
        self.meter.get().refuse(self.profile.gate.refuse(tried, why));
        Err(ErrorCode::AccessDenied.into())
    }
}

impl tcp_create_socket::Host for State {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        self.refuse_socket("open a TCP socket")
    }
}

impl udp_create_socket::Host for State {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.refuse_socket("open a UDP socket")
    }
}

impl ip_name_lookup::Host for State {
    fn resolve_addresses(&mut self, _: Resource<Network>, _: String) -> SocketResult<Addresses> {
        self.refuse_socket("look up a host's address")
    }
}

/// No look-up ever starts, so a guest has no such resource to pass.
impl ip_name_lookup::HostResolveAddressStream for State {
    fn resolve_next_address(&mut self, _: Addresses) -> SocketResult<Option<IpAddress>> {
        Err(ErrorCode::AccessDenied.into())
    }

    fn subscribe(&mut self, _: Addresses) -> Result<Resource<DynPollable>> {
        wasmtime::bail!("there is no such look-up")
    }

    fn drop(&mut self, _: Addresses) -> Result<()> {
        Ok(())
    }
}

/// The bindings above require these of the same type. Wasmtime's own are the ones that are linked.
impl network::Host for State {
    fn convert_error_code(&mut self, error: SocketError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(&mut self, error: Resource<wasmtime::Error>) -> Result<Option<ErrorCode>> {
        self.sockets().network_error_code(error)
    }
}

impl network::HostNetwork for State {
    fn drop(&mut self, network: Resource<Network>) -> Result<()> {
        network::HostNetwork::drop(&mut self.sockets(), network)
    }
}
