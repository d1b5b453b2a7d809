//! Just enough HTTP. In version 1.0 an answer is not chunked, and ends with its connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone)]
pub struct Client {
    pub address: String,
    token: Option<String>,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    body: BufReader<TcpStream>,
}

impl Client {
    pub fn new(address: &str) -> Self {
        Self { address: address.into(), token: None }
    }

    pub fn bearing(&self, token: &str) -> Self {
        Self { token: Some(format!("Bearer {token}")), ..self.clone() }
    }

    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
        self.attempt(line, headers, body.as_ref()).unwrap()
    }

    pub fn attempt(&self, line: &str, headers: &[(&str, &str)], body: &[u8]) -> io::Result<Reply> {
        let mut socket = TcpStream::connect(&self.address)?;
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        let mut request = format!("{line} HTTP/1.0\r\nContent-Length: {}\r\n", body.len());
        let host =
            headers.iter().all(|header| header.0 != "Host").then_some(("Host", &*self.address));
        let token = self.token.as_deref().map(|token| ("Authorization", token));
        for (name, value) in headers.iter().copied().chain(host).chain(token) {
            request += &format!("{name}: {value}\r\n");
        }
        socket.write_all(&[request.as_bytes(), b"\r\n", body].concat())?;
        let (mut body, mut head) = (BufReader::new(socket), String::new());
        while body.read_line(&mut head)? > 2 {}
        let status = head.split(' ').nth(1).and_then(|status| status.parse().ok());
        Ok(Reply { status: status.ok_or(io::ErrorKind::UnexpectedEof)?, head, body })
    }
}

impl Reply {
    #[track_caller]
    pub fn text(mut self, status: u16) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        assert_eq!(self.status, status, "{text}");
        text
    }

    #[track_caller]
    pub fn json(self, status: u16) -> Value {
        serde_json::from_str(&self.text(status)).unwrap()
    }

    /// The ids and data of Server-Sent Events, as far as they come whole.
    pub fn events(self) -> impl Iterator<Item = (u64, Value)> {
        assert_eq!(self.status, 200);
        let (mut id, mut data) = (0, String::new());
        self.body.lines().map_while(Result::ok).filter_map(move |line| {
            match line.split_once(": ") {
                Some(("id", number)) => id = number.parse().ok()?,
                Some(("data", text)) => data = text.into(),
                _ if line.is_empty() => {
                    return Some((id, serde_json::from_str(&std::mem::take(&mut data)).ok()?));
                }
                _ => {}
            }
            None
        })
    }
}
