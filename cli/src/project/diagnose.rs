//! Why a build failed, read from cargo's output.
//!
//! Nothing is checked beforehand: a target can come from a `--sysroot` flag that rustup knows nothing about.

use super::TARGET;

/// The failures that come with the move to WebAssembly, and the rest.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Failure {
    #[error("Rust's {TARGET} target is not installed: run `rustup target add {TARGET}`")]
    MissingTarget,
    #[error(
        "the dependency `{0}` does not build. Every dependency must build for {TARGET}, which has no C libraries, \
         threads or sockets.\nTo see what brings it in, run `cargo tree -i {0} --target {TARGET}`; then replace it, \
         or turn off the feature that needs it."
    )]
    Dependency(String),
    #[error("the pipeline does not build; see cargo's errors above")]
    Other,
}

/// Reads cargo's stderr. `own` names the packages that are not dependencies.
pub(super) fn diagnose(log: &str, own: &[String]) -> Failure {
    if log.contains(&format!("the `{TARGET}` target may not be installed")) {
        return Failure::MissingTarget;
    }
    let dependency = log.lines().filter_map(failed_package).find(|name| !own.iter().any(|own| own == name));
    dependency.map_or(Failure::Other, |name| Failure::Dependency(name.into()))
}

fn failed_package(line: &str) -> Option<&str> {
    const OPENINGS: [&str; 2] = ["error: could not compile `", "error: failed to run custom build command for `"];
    OPENINGS.iter().find_map(|opening| line.strip_prefix(opening))?.split(['`', ' ']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(log: &str, expected: Failure) {
        assert_eq!(diagnose(log, &["mine".into()]), expected);
    }

    #[test]
    fn a_missing_target_is_not_the_fault_of_the_first_dependency() {
        let log = "error[E0463]: can't find crate for `core`\n  \
                   = note: the `wasm32-wasip2` target may not be installed\n\
                   error: could not compile `itoa` (lib) due to 1 previous error";
        check(log, Failure::MissingTarget);
    }

    #[test]
    fn a_dependency_is_named() {
        check("error: could not compile `mio` (lib) due to 3 previous errors", Failure::Dependency("mio".into()));
        check("error: failed to run custom build command for `z-sys v1.1.0`", Failure::Dependency("z-sys".into()));
    }

    #[test]
    fn other_errors_are_left_to_cargo() {
        check("error: could not compile `mine` (lib) due to 1 previous error", Failure::Other);
        check("error: failed to run custom build command for `mine v0.1.0 (/mine)`", Failure::Other);
        check("error: failed to parse manifest at `/mine/Cargo.toml`", Failure::Other);
    }
}
