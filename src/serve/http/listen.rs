//! Connections: TLS, their number and patience, and the orderly end.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::future::join;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::serve::config::Tls;
use crate::serve::node::Handle;
use crate::serve::refusal::Failure;
use crate::serve::{ConfigError, Options, ServeError, connect};

/// Further connections wait in the operating system's queue.
const CONNECTIONS: u32 = 768;
/// How long a client has for a handshake, or to send the head of its next request.
const GREETING: Duration = Duration::from_secs(30);
/// How long the requests and deliveries under way have when the server stops.
const DRAIN: Duration = Duration::from_secs(5);

pub(in crate::serve) struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    pub async fn bind(options: &Options) -> Result<Self, ServeError> {
        let tls = options.config.tls.as_ref().map(acceptor).transpose()?;
        let socket = TcpListener::bind(options.listen).await;
        let doing = format!("listen on {}; --listen takes another address", options.listen);
        Ok(Self { socket: socket.map_err(ServeError::doing(doing))?, tls })
    }

    /// Serves until a signal comes or the node ends, and then lets the requests under way finish.
    pub async fn serve(self, options: Arc<Options>, node: Handle) -> Result<(), ServeError> {
        let signal = signal().map_err(ServeError::doing("watch for signals"))?;
        let address = self.socket.local_addr().map_err(ServeError::doing("listen"))?;
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        (options.log)(&format!("listening on {scheme}://{address}"));

        let (stop, stopping) = watch::channel(());
        let (connectors, tasks) =
            connect::start(&node, &options, &stopping).await.map_err(Failure::from)?;
        let router = super::router(options, node.clone(), connectors, stopping.clone());
        let places = Arc::new(Semaphore::new(CONNECTIONS as usize));
        tokio::select! {
            () = self.accept(&places, &router, &stopping) => {}
            () = signal => {}
            () = node.ended() => {}
        }
        drop((self, stop));
        _ = timeout(DRAIN, join(places.acquire_many(CONNECTIONS), tasks.join_all())).await;
        Ok(())
    }

    async fn accept(
        &self,
        places: &Arc<Semaphore>,
        router: &Router,
        stopping: &watch::Receiver<()>,
    ) {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((socket, _)) = self.socket.accept().await else {
                // The process may be out of files until another connection ends.
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let (tls, router, stopping) = (self.tls.clone(), router.clone(), stopping.clone());
            tokio::spawn(async move {
                _ = greet(socket, tls, router, stopping).await;
                drop(place);
            });
        }
    }
}

async fn greet(
    socket: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    stopping: watch::Receiver<()>,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    match tls {
        Some(tls) => {
            converse(timeout(GREETING, tls.accept(socket)).await??, router, stopping).await
        }
        None => converse(socket, router, stopping).await,
    }
    .map_err(io::Error::other)
}

async fn converse(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    mut stopping: watch::Receiver<()>,
) -> hyper::Result<()> {
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(GREETING);
    let mut connection = std::pin::pin!(
        http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router))
    );
    tokio::select! {
        outcome = &mut connection => return outcome,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    connection.await
}

fn acceptor(Tls { certificate, key }: &Tls) -> Result<TlsAcceptor, ConfigError> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|error| ConfigError::file(certificate, error))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| ConfigError::file(key, error))?;
    #[allow(deprecated, reason = "the other provider is far heavier to build")]
    let config = ServerConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    Ok(Arc::new(config.map_err(|error| ConfigError::file(certificate, error))?).into())
}

/// Takes over the signals that ask for an end at once, and waits for one.
#[cfg(unix)]
fn signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = term.recv() => {}, _ = int.recv() => {} }
    })
}

#[cfg(not(unix))]
fn signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
