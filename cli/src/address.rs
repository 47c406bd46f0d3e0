//! `HOST:PORT`, checked when the command line is read.

use std::fmt;
use std::str::FromStr;

use tonic::codegen::http::uri::Authority;

/// Where the job service is, unless the user says otherwise.
pub const DEFAULT_ENDPOINT: &str = "127.0.0.1:8099";

/// A host's name or IP address, and a port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address(Authority);

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_complete = |it: &Authority| !it.host().is_empty() && it.port().is_some() && !text.contains('@');
        let authority = text.parse().ok().filter(is_complete);
        authority.map(Self).ok_or_else(|| format!("expected HOST:PORT, such as {DEFAULT_ENDPOINT}"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_host_and_a_port() {
        for good in ["localhost:8099", "127.0.0.1:0", "[::1]:80"] {
            assert_eq!(good.parse::<Address>().unwrap().to_string(), good);
        }
        for bad in ["", "8099", ":8099", "localhost", "localhost:99999", "http://localhost:1", "me@localhost:1"] {
            assert!(bad.parse::<Address>().is_err(), "{bad}");
        }
    }
}
