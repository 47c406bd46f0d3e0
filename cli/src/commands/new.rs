//! `fresnel new`: a pipeline crate to start from.

use std::path::PathBuf;

use anyhow::Result;

use crate::console;
use crate::project::{self, Sdk};

#[derive(clap::Args)]
pub struct New {
    /// The folder to create, which also names the crate
    name: PathBuf,
    /// Depend on the SDK in this folder [default: the checkout that built this binary]
    #[arg(long, value_name = "DIR")]
    sdk_path: Option<PathBuf>,
    /// Depend on the SDK in this git repository
    #[arg(long, value_name = "URL", conflicts_with = "sdk_path")]
    sdk_git: Option<String>,
}

impl New {
    pub fn execute(self) -> Result<()> {
        let sdk = self.sdk_path.map(Sdk::Path).or(self.sdk_git.map(Sdk::Git)).unwrap_or(Sdk::Checkout);
        project::scaffold(&self.name, &sdk)?;
        let folder = self.name.display();
        console::out(format!("Created {folder}. To run it:\n\n    cd {folder}\n    fresnel run ."))
    }
}
