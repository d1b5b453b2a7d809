//! The connections as timely's threads see them. Those threads panic at any failure, so they are
//! shown none: it is noted for the worker, which stops with a message.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use timely::communication::allocator::zero_copy::stream::Stream;

/// Timely's last write. It is left out: a reader that saw it would wait for the end of the stream,
/// which it is never shown, before it passed on the messages that came with it.
const FAREWELL: [u8; 48] = [0; 48];

/// What has become of all links of a process.
pub(super) struct Watch {
    state: Mutex<State>,
    changed: Condvar,
    worker: Thread,
    sent: AtomicU64,
}

#[derive(Default)]
struct State {
    /// The processes from which nothing more will come, and why, in the order of their going.
    ended: Vec<(usize, String)>,
    /// The processes to which all has been sent.
    flushed: Vec<usize>,
    has_worker_left: bool,
}

impl Watch {
    /// For a worker on this thread.
    pub(super) fn new() -> Arc<Self> {
        let (state, changed, sent) = Default::default();
        Arc::new(Self { state, changed, worker: thread::current(), sent })
    }

    /// The bytes written to all links.
    pub(super) fn sent(&self) -> u64 {
        self.sent.load(Relaxed)
    }

    /// The first link that has ended and that `matters`.
    pub(super) fn ended(&self, matters: impl Fn(usize) -> bool) -> Option<(usize, String)> {
        self.lock().ended.iter().find(|(process, _)| matters(*process)).cloned()
    }

    /// Lets the threads go, once the worker has dropped its channels, and waits for both directions of
    /// so many links to end. To close a socket sooner could destroy what the other side has yet to read.
    pub(super) fn part(&self, links: usize, patience: Duration) {
        self.change(|state| state.has_worker_left = true);
        let is_open = |state: &mut State| state.ended.len() < links || state.flushed.len() < links;
        drop(self.changed.wait_timeout_while(self.lock(), patience, is_open));
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.lock());
        self.changed.notify_all();
        self.worker.unpark();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Link {
    stream: TcpStream,
    process: usize,
    watch: Arc<Watch>,
}

impl Link {
    /// The system ends it when the other host has acknowledged nothing for `patience`, whether or not
    /// there is anything to send.
    pub(super) fn new(
        stream: TcpStream,
        process: usize,
        watch: &Arc<Watch>,
        patience: Duration,
    ) -> io::Result<Self> {
        const PROBES: u32 = 4;
        let interval =
            (patience / (PROBES + 1)).clamp(Duration::from_secs(1), Duration::from_secs(3600));
        let probes = TcpKeepalive::new().with_time(interval).with_interval(interval);
        let socket = SockRef::from(&stream);
        socket.set_tcp_keepalive(&probes.with_retries(PROBES))?;
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(Some(patience.min(interval * (PROBES + 1))))?;
        Ok(Self { stream, process, watch: Arc::clone(watch) })
    }

    fn end(&self, cause: &io::Error) {
        let cause = match cause.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
                "it was killed, or its connection was closed".into()
            }
            ErrorKind::TimedOut => "its host has stopped answering".into(),
            _ => cause.to_string(),
        };
        self.watch.change(|state| {
            if state.ended.iter().all(|(process, _)| *process != self.process) {
                state.ended.push((self.process, cause));
            }
        });
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.stream.read(buffer) {
                Ok(0) => break self.end(&ErrorKind::UnexpectedEof.into()),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => break self.end(&cause),
                count => return count,
            }
        }
        // Unwinding ends the thread without a message. It poisons the worker's queue, so it must wait.
        drop(self.watch.changed.wait_while(self.watch.lock(), |state| !state.has_worker_left));
        std::panic::resume_unwind(Box::new(()))
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes != FAREWELL {
            self.watch.sent.fetch_add(bytes.len() as u64, Relaxed);
            self.stream.write_all(bytes).unwrap_or_else(|cause| self.end(&cause));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Link {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { stream: self.stream.try_clone()?, watch: Arc::clone(&self.watch), ..*self })
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        // This fails only on a link that has ended already.
        _ = self.stream.shutdown(how);
        self.watch.change(|state| state.flushed.push(self.process));
        Ok(())
    }
}
