//! Connects each pair of processes, and has them compare their terms.
//!
//! Timely can make these connections itself, but then it prints to standard output, waits for ever
//! and believes whoever calls.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::members::{ADDRESSES, Members, Terms};
use crate::cluster::error::{ClusterError, Result};
use crate::model::binary;

/// Starts a greeting, whose form never changes, so that any two versions can refuse each other.
const MAGIC: &[u8; 12] = b"fyke cluster";
const PAUSE: Duration = Duration::from_millis(3);
/// A process greets as soon as it has connected, so a caller that is silent this long is not one.
const GREETING: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Greeting {
    process: usize,
    terms: Terms,
}

/// A connection to each other process. Each calls those before it in the list, and is called by the rest.
pub(super) fn meet(members: &Members, terms: Terms) -> Result<Vec<Option<TcpStream>>> {
    let (own, terms) = (members.process, terms.with(ADDRESSES, members.names()));
    let listener = TcpListener::bind(members.addresses[own])
        .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
        .map_err(|cause| ClusterError::Listen { address: members.peer(own).address, cause })?;
    let (ours, started) = (Greeting { process: own, terms }, Instant::now());
    let mut streams: Vec<Option<TcpStream>> = members.addresses.iter().map(|_| None).collect();
    // All meet before any refuses, so that each can say what is wrong.
    let mut mismatch = None;
    while let Some(next) = (0..streams.len()).find(|&at| at != own && streams[at].is_none()) {
        let left = members.patience.saturating_sub(started.elapsed()).max(PAUSE);
        let met = match next < own {
            true => TcpStream::connect_timeout(&members.addresses[next], left)
                .and_then(|stream| greet(stream, &ours, left)),
            false => listener.accept().and_then(|(stream, _)| greet(stream, &ours, GREETING)),
        };
        let cause = match met {
            Ok((stream, Greeting { process, terms })) => {
                let what = ours.terms.differences(&terms);
                let is_of_another_cluster = what.iter().any(|name| name == ADDRESSES);
                let refusal = (!what.is_empty())
                    .then(|| ClusterError::Mismatch { peer: members.peer(process), what });
                match refusal {
                    Some(refusal) if is_of_another_cluster => return Err(refusal),
                    refusal => mismatch = mismatch.or(refusal),
                }
                let is_expected = if next < own { process == next } else { process > own };
                match streams.get_mut(process).filter(|_| is_expected) {
                    Some(place) => {
                        *place = Some(stream);
                        continue;
                    }
                    None => format!("process {process} answered in its place"),
                }
            }
            Err(_) if next > own => "it has not called".into(),
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => "it has not answered".into(),
            Err(cause) => cause.to_string(),
        };
        if started.elapsed() >= members.patience {
            let (peer, patience) = (members.peer(next), members.patience);
            return Err(mismatch.unwrap_or(ClusterError::Absent { peer, patience, cause }));
        }
        sleep((started.elapsed() / 16).clamp(PAUSE, 30 * PAUSE));
    }
    mismatch.map_or(Ok(streams), Err)
}

fn greet(
    mut stream: TcpStream,
    ours: &Greeting,
    patience: Duration,
) -> io::Result<(TcpStream, Greeting)> {
    let stranger = || io::Error::other("something other than Fyke answered");
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(patience))?;
    let body = binary::encode(ours);
    stream.write_all(&[&MAGIC[..], &(body.len() as u16).to_le_bytes(), &body].concat())?;

    let mut head = [0; MAGIC.len() + 2];
    stream.read_exact(&mut head)?;
    let Some(&[low, high]) = head.strip_prefix(MAGIC) else { return Err(stranger()) };
    let mut body = vec![0; u16::from_le_bytes([low, high]).into()];
    stream.read_exact(&mut body)?;
    stream.set_read_timeout(None)?;
    Ok((stream, postcard::from_bytes(&body).map_err(|_| stranger())?))
}
