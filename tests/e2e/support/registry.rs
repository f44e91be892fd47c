//! A real registry server on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::{World, eventually};

/// The user `ada` with the password `made-up`, as the server and as Docker keep them.
const HASHED: &str = "ada:$2b$04$ZzgaIaEfZ1J9.hCNPqfUvOdj1J73JCPy/dRPgAVQW1lQSpjwUYBGC";
pub const LOGIN: &str = "YWRhOm1hZGUtdXA=";

pub struct Registry {
    pub address: String,
    store: PathBuf,
    server: Child,
}

impl Registry {
    pub fn start(world: &World, is_private: bool) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let (store, users) = (world.base.join("registry"), world.write(world.base.join("users"), HASHED));
        let auth = format!("auth: {{htpasswd: {{realm: test, path: {}}}}}", users.display());
        let config = format!(
            "version: 0.1\nstorage: {{filesystem: {{rootdirectory: {}}}}}\nhttp: {{addr: '{address}'}}\n{}",
            store.display(),
            if is_private { &auth } else { "" }
        );
        let mut server = Command::new("docker-registry");
        server
            .arg("serve")
            .arg(world.write(world.base.join("registry.yml"), &config))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let server = server.spawn().expect("docker-registry is not installed: run tests/run");
        eventually("the registry listens", || TcpStream::connect(&address).is_ok());
        Self { address, store, server }
    }

    /// The file in which it keeps a blob.
    pub fn blob(&self, digest: &str) -> PathBuf {
        let hex = digest.trim_start_matches("sha256:");
        self.store.join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
