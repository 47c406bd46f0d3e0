//! Lets a handler learn the address that its client dialled, which tonic drops with the rest of the URI.
//!
//! Behind a port forward or a load balancer, that is the only address by which the client is known to reach us.

use std::task::{Context, Poll};

use tonic::codegen::http::uri::Authority;
use tonic::codegen::{Service, http};
use tonic::server::NamedService;

/// The `HOST:PORT` that the client dialled, if its request passed through [`KeepAuthority`].
pub fn dialled<T>(request: &tonic::Request<T>) -> Option<String> {
    request.extensions().get::<Authority>().map(Authority::to_string)
}

/// Wraps a service, and copies each request's authority to where [`dialled`] finds it.
#[derive(Clone)]
pub struct KeepAuthority<S>(pub S);

impl<S: Service<http::Request<B>>, B> Service<http::Request<B>> for KeepAuthority<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: http::Request<B>) -> S::Future {
        if let Some(authority) = request.uri().authority().cloned() {
            request.extensions_mut().insert(authority);
        }
        self.0.call(request)
    }
}

impl<S: NamedService> NamedService for KeepAuthority<S> {
    const NAME: &'static str = S::NAME;
}
