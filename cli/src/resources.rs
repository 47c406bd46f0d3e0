//! What a process that runs bundles may use: the flags, and their defaults on this machine.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use bytesize::{ByteSize, GIB, MIB};
use fresnel_embedded::Workers;
use fresnel_sdk_harness::Sandbox;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::sandbox;

/// All that a 32-bit guest can address.
const MAX_GUEST_MEMORY: u64 = 4 * GIB;
/// However many slots there are, the default leaves a guest room to work.
const MIN_DEFAULT_GUEST_MEMORY: u64 = 64 * MIB;

/// The flags that `run`, `serve` and `worker` share.
#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// The memory budget, such as 512MiB [default: half of the machine's or container's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// The limit for each WebAssembly instance [default: half of --memory divided by --slots, from 64MiB to 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_guest_size)]
    guest_memory: Option<u64>,
    /// How many bundles run at once [default: the number of cores]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// Where data spills beyond the memory budget [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

impl Resources {
    /// Equips `count` workers. The sandbox is the one that they use, and so shares their compiled modules.
    pub fn provide(self, count: usize) -> Result<(Workers, Sandbox)> {
        let slots = self.slots.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let memory = match self.memory {
            Some(memory) => memory,
            None => machine_memory().context("cannot tell how much memory this machine has: pass --memory")? / 2,
        };
        let sandbox = sandbox::open(self.guest_memory.unwrap_or_else(|| default_guest_memory(memory, slots)))?;

        let scratch = self.scratch.unwrap_or_else(env::temp_dir);
        fs::create_dir_all(&scratch)
            .with_context(|| format!("cannot spill to {} (--scratch picks another folder)", scratch.display()))?;
        Ok((Workers { count, slots, memory: memory / 2, scratch, environments: Arc::new(sandbox.clone()) }, sandbox))
    }
}

/// Half of the budget holds batches. The guests, one for each slot, share the other half.
fn default_guest_memory(memory: u64, slots: usize) -> u64 {
    (memory / 2 / slots as u64).clamp(MIN_DEFAULT_GUEST_MEMORY, MAX_GUEST_MEMORY)
}

/// The memory of this process's cgroup, or else of the machine.
fn machine_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    Some(cgroup.map_or(system.total_memory(), |limits| limits.total_memory)).filter(|&bytes| bytes > 0)
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    match text.parse() {
        Ok(ByteSize(bytes @ MIB..)) => Ok(bytes),
        // Most likely the unit is missing.
        Ok(_) => Err("expected at least 1MiB, with a unit, such as 512MiB"),
        Err(_) => Err("expected a size, such as 512MiB or 2GiB"),
    }
}

fn parse_guest_size(text: &str) -> Result<u64, &'static str> {
    Some(parse_size(text)?).filter(|&bytes| bytes <= MAX_GUEST_MEMORY).ok_or("WebAssembly can use at most 4GiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guests_share_half_of_the_budget_within_bounds() {
        assert_eq!(default_guest_memory(2 * GIB, 4), 256 * MIB);
        assert_eq!(default_guest_memory(128 * MIB, 16), 64 * MIB);
        assert_eq!(default_guest_memory(256 * GIB, 2), 4 * GIB);
    }

    #[test]
    fn sizes_need_a_unit() {
        assert_eq!(parse_size("512MiB"), Ok(512 * MIB));
        assert!(["512", "0", "lots", "-1GiB"].iter().all(|text| parse_size(text).is_err()));
        assert!(parse_guest_size("4GiB").is_ok() && parse_guest_size("5GiB").is_err());
    }

    #[test]
    fn the_machine_has_memory() {
        assert!(machine_memory().unwrap() > MIB);
    }
}
