//! A web server whose answers a test sets.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub head: String,
    pub body: Vec<u8>,
}

#[derive(Default)]
struct State {
    /// The answers at each path, of which the last is given for good.
    answers: HashMap<String, VecDeque<String>>,
    requests: Vec<Request>,
}

pub struct Site {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Site {
    pub fn start() -> Self {
        let (socket, state) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<_>>::default());
        let site =
            Self { url: format!("http://{}", socket.local_addr().unwrap()), state: state.clone() };
        std::thread::spawn(move || {
            socket.incoming().flatten().for_each(|it| _ = answer(it, &state))
        });
        site
    }

    /// Sets answers, each as its status with any headers, and its body.
    pub fn set(&self, path: &str, answers: &[(&str, &str)]) {
        let answers = answers.iter().map(|(head, body)| {
            let length = body.len();
            format!(
                "HTTP/1.1 {head}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
            )
        });
        self.state.lock().unwrap().answers.insert(path.into(), answers.collect());
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.state.lock().unwrap().requests.iter().filter(|it| it.path == path).cloned().collect()
    }
}

fn answer(socket: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(&socket), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let (path, mut body) =
        (head.split(' ').nth(1).unwrap_or("").to_owned(), vec![0; length.unwrap_or(0)]);
    reader.read_exact(&mut body)?;
    let State { answers, requests } = &mut *state.lock().unwrap();
    let answer = match answers.get_mut(&path) {
        Some(all) if all.len() > 1 => all.pop_front().unwrap(),
        Some(all) => all[0].clone(),
        None => "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".into(),
    };
    requests.push(Request { path, head, body });
    (&socket).write_all(answer.as_bytes())
}
