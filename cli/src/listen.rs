//! Opening a port, which stays on this machine unless the user insists.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::{Context, Result};

use crate::address::Address;
use crate::exit::Stop;

/// Who may connect.
#[derive(clap::Args)]
pub struct Exposure {
    /// Allow --listen beyond loopback, though anyone who can connect can then read and write the workers' files
    #[arg(long)]
    insecure: bool,
}

impl Exposure {
    /// Opens a port, ready to be handed to tokio.
    pub fn bind(&self, address: &Address) -> Result<TcpListener> {
        let resolved = address.to_string().to_socket_addrs().with_context(|| format!("cannot resolve {address}"))?;
        let candidates: Vec<_> = resolved.collect();
        if !self.allows(&candidates) {
            let refusal = format!(
                "refusing to listen on {address}, which is not a loopback address: there is no authentication, and a \
                 job can read and write the workers' files. Pass --insecure if you trust everyone on that network"
            );
            return Err(Stop::Usage(refusal).into());
        }
        let listener = TcpListener::bind(&*candidates)
            .with_context(|| format!("cannot listen on {address} (--listen picks another address)"))?;
        listener.set_nonblocking(true)?;
        Ok(listener)
    }

    fn allows(&self, candidates: &[SocketAddr]) -> bool {
        self.insecure || candidates.iter().all(|candidate| candidate.ip().to_canonical().is_loopback())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_allowed_unasked() {
        let allows = |insecure, address: &str| Exposure { insecure }.allows(&[address.parse().unwrap()]);
        assert!(allows(false, "127.0.0.1:0") && allows(false, "[::1]:0"));
        assert!(!allows(false, "0.0.0.0:0") && !allows(false, "[::]:0"));
        assert!(allows(true, "0.0.0.0:0"));
    }
}
