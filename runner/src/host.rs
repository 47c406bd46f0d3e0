//! Which machine a client or a worker is on, as far as its connection shows.

use std::fmt;
use std::net::IpAddr;

/// The far end of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Host {
    /// The runner's own machine.
    Own,
    Other(IpAddr),
}

impl Host {
    /// The host that made `request`.
    pub fn of<T>(request: &tonic::Request<T>) -> Self {
        Self::between(request.local_addr().map(|near| near.ip()), request.remote_addr().map(|far| far.ip()))
    }

    /// A pipe has no addresses, and a machine that dials one of its own addresses does so from that address.
    fn between(near: Option<IpAddr>, far: Option<IpAddr>) -> Self {
        match far.filter(|&far| Some(far) != near).map(|far| far.to_canonical()) {
            Some(far) if !far.is_loopback() => Self::Other(far),
            _ => Self::Own,
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own => write!(f, "the runner's own"),
            Self::Other(address) => address.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pipes_loopback_and_the_dialled_address_are_the_runners_own() {
        let host = |near: &str, far: &str| Host::between(near.parse().ok(), far.parse().ok());
        for (near, far) in
            [("", ""), ("127.0.0.2", "127.0.0.1"), ("::", "::ffff:127.0.0.1"), ("192.0.2.1", "192.0.2.1")]
        {
            assert_eq!(host(near, far), Host::Own);
        }
        assert_eq!(host("192.0.2.1", "::ffff:192.0.2.7"), Host::Other([192, 0, 2, 7].into()));
    }
}
