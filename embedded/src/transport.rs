//! The two ways to the runner: pipes in memory, and TCP.

use std::future::ready;
use std::io;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};

use crate::Error;

const PIPE_BYTES: usize = 1 << 20;

// Wide enough that a module crosses in a round trip or two, and that one slow reader does not stall other calls.
const STREAM_WINDOW: u32 = 8 << 20;
const CONNECTION_WINDOW: u32 = 64 << 20;

// A frozen peer keeps its socket open, so only a ping finds it out: within the sum of these two.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(20);

/// A channel to `routes` that uses no socket, and the server behind it, which must be polled.
pub(crate) fn in_memory(routes: Routes, stop: CancellationToken) -> (Channel, impl Future<Output = Result<(), Error>>) {
    let (dial, pipes) = mpsc::unbounded_channel();
    let connector = tower::service_fn(move |_| {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        ready(dial.send(far).map(|()| TokioIo::new(near)).map_err(|_| io::Error::other("the runner has stopped")))
    });
    // HTTP/2 wants an authority. Nothing resolves this one.
    let channel = Endpoint::from_static("http://embedded.invalid")
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .connect_with_connector_lazy(connector);

    let incoming = UnboundedReceiverStream::new(pipes).map(io::Result::Ok);
    let serving = server().serve_with_incoming_shutdown(routes.prepare(), incoming, stop.cancelled_owned());
    (channel, async { serving.await.map_err(Error::Serve) })
}

/// Serves `routes` on `listener` until `stop`, and then until the calls under way have ended.
pub(crate) async fn over_tcp(routes: Routes, listener: TcpListener, stop: CancellationToken) -> Result<(), Error> {
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    server()
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .serve_with_incoming_shutdown(routes.prepare(), incoming, stop.cancelled_owned())
        .await
        .map_err(Error::Serve)
}

fn server() -> Server {
    Server::builder().initial_stream_window_size(STREAM_WINDOW).initial_connection_window_size(CONNECTION_WINDOW)
}
