//! A web server on loopback, and a bare client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::{Value, World};

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: String,
}

impl Request {
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

pub struct Server {
    /// As `127.0.0.1:PORT`.
    pub address: String,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// `headers` are whole lines, each with its ending.
pub fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.as_ref().len()
    );
    [head.as_bytes(), body.as_ref()].concat()
}

impl Server {
    pub fn plain(answer: impl Fn(&Request) -> Vec<u8> + Send + 'static) -> Self {
        Self::start(None, answer)
    }

    /// With a certificate that only daemons started in `trusting` from now on accept.
    pub fn secure(
        trusting: Option<&mut World>,
        answer: impl Fn(&Request) -> Vec<u8> + Send + 'static,
    ) -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        if let Some(world) = trusting {
            world.set("SSL_CERT_FILE", world.write(world.base.join("trusted.pem"), &made.cert.pem()));
        }
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "the one provider that is built in will do")]
        let config = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], key);
        Self::start(Some(Arc::new(config.unwrap())), answer)
    }

    fn start(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(&Request) -> Vec<u8> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = requests.clone();
        let answer = move |request: Request| {
            seen.lock().unwrap().push(request.clone());
            answer(&request)
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let _ = match &tls {
                    Some(config) => serve(
                        rustls::StreamOwned::new(
                            rustls::ServerConnection::new(config.clone()).unwrap(),
                            stream,
                        ),
                        &answer,
                    ),
                    None => serve(stream, &answer),
                };
            }
        });
        Self { address, url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(stream: impl Read + Write, answer: &impl Fn(Request) -> Vec<u8>) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    let request = read_message(&mut stream)?;
    stream.get_mut().write_all(&answer(request))?;
    stream.get_mut().flush()
}

pub fn read_message(stream: &mut impl BufRead) -> std::io::Result<Request> {
    let mut message = Request { head: String::new(), body: String::new() };
    while !message.head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut message.head)? == 0 {
            return Err(std::io::ErrorKind::UnexpectedEof.into());
        }
    }
    stream
        .take(message.header("content-length").map_or(0, |length| length.parse().unwrap()))
        .read_to_string(&mut message.body)?;
    Ok(message)
}

/// One kept connection to a world's daemon, on its port.
pub struct Connection {
    stream: BufReader<TcpStream>,
    pub last_reply: Option<Request>,
    pub address: String,
}

impl Connection {
    pub fn to(world: &World) -> Self {
        let address =
            world.json("daemon start")["url"].as_str().unwrap().trim_start_matches("http://").to_owned();
        Self { stream: BufReader::new(TcpStream::connect(&address).unwrap()), last_reply: None, address }
    }

    /// `line` is a method and a route. A `host` among the headers takes the place of the usual one.
    pub fn send(&mut self, line: &str, headers: &[String], body: &str) -> (u16, Value) {
        let mut head = format!("{line} HTTP/1.1\r\ncontent-length: {}\r\n", body.len());
        let usual_host = (!headers.iter().any(|header| header.starts_with("host:")))
            .then(|| format!("host: {}", self.address));
        head.extend(headers.iter().chain(&usual_host).map(|header| format!("{header}\r\n")));
        // A refusal may come, and the connection close, before all of a large body is written.
        let _ = self.stream.get_mut().write_all(format!("{head}\r\n{body}").as_bytes());
        let reply = self.last_reply.insert(read_message(&mut self.stream).unwrap()).clone();
        (reply.target().parse().unwrap(), serde_json::from_str(&reply.body).unwrap_or(reply.body.into()))
    }
}
