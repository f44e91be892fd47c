//! A web site that keeps its connections open, with or without TLS. It can also pose as the user's own proxy, behind which
//! it is every host.

use std::io::{self, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::World;
use super::web::{Request, read_message};

type Answer = dyn Fn(&Request, &mut dyn Write) -> io::Result<()> + Send + Sync;

/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 22;

#[derive(Clone)]
pub struct Site {
    pub address: String,
    tls: Arc<rustls::ServerConfig>,
    answer: Arc<Answer>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Site {
    /// The world's daemon trusts its certificate, which is for `*.example.test` and 127.0.0.1.
    pub fn at(
        address: &str,
        world: &mut World,
        answer: impl Fn(&Request, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let made = rcgen::generate_simple_self_signed(["*.example.test".into(), "127.0.0.1".into()]).unwrap();
        world.set("SSL_CERT_FILE", world.write(world.base.join("trusted.pem"), &made.cert.pem()));
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "the one provider that is built in will do")]
        let tls = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.into()], key);
        let listener = TcpListener::bind(address).unwrap();
        let site = Self {
            address: listener.local_addr().unwrap().to_string(),
            tls: Arc::new(tls.unwrap()),
            answer: Arc::new(answer),
            requests: Arc::default(),
        };
        let serving = site.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let site = serving.clone();
                std::thread::spawn(move || site.serve(stream));
            }
        });
        site
    }

    /// Makes it the proxy of the world's daemon, whose own look-ups then ask no name server.
    pub fn into_proxy_of(self, world: &mut World) -> Self {
        for variable in ["HTTP_PROXY", "HTTPS_PROXY"] {
            world.set(variable, format!("http://{}", self.address));
        }
        world.set("RES_OPTIONS", "attempts:0");
        self
    }

    /// They include each `CONNECT`.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.requests().pop().expect("no request arrived")
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut first = [0];
        stream.peek(&mut first)?;
        match first[0] {
            b'C' => {
                let request = read_message(&mut BufReader::new(&stream))?;
                self.requests.lock().unwrap().push(request);
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                self.serve(stream)
            }
            HANDSHAKE => {
                let connection = rustls::ServerConnection::new(Arc::clone(&self.tls)).unwrap();
                self.answer_each(rustls::StreamOwned::new(connection, stream))
            }
            _ => self.answer_each(stream),
        }
    }

    fn answer_each(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = read_message(&mut stream)?;
            self.requests.lock().unwrap().push(request.clone());
            (self.answer)(&request, stream.get_mut())?;
            stream.get_mut().flush()?;
        }
    }
}

/// Answers with the whole request, and with its `Authorization` in a header and after the status.
pub fn echo(request: &Request, client: &mut dyn Write) -> io::Result<()> {
    let login = request.header("authorization").unwrap_or("none");
    let body = format!("{}{}", request.head, request.body);
    let reply =
        format!("HTTP/1.1 200 {login}\r\nx-echo: {login}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    client.write_all(reply.as_bytes())
}
