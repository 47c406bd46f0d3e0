//! Writing a new pipeline crate from the files in `templates/`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use crate::exit::Stop;

/// Two templates go by other names, so that cargo and git take no notice of them here.
const TEMPLATES: [(&str, &str); 5] = [
    ("Cargo.toml", include_str!("../../templates/Cargo.toml.in")),
    (".gitignore", include_str!("../../templates/gitignore")),
    ("README.md", include_str!("../../templates/README.md")),
    ("input.txt", include_str!("../../templates/input.txt")),
    ("src/lib.rs", include_str!("../../templates/lib.rs")),
];

/// The crates that a pipeline uses, and Rust's keywords.
const RESERVED: &str = "fresnel clap alloc core proc_macro std test \
    abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen if \
    impl in let loop macro match mod move mut override priv pub ref return self Self static struct super trait true \
    try type typeof unsafe unsized use virtual where while yield";

/// Where a new crate finds the SDK.
pub enum Sdk {
    /// The checkout that this binary was built from.
    Checkout,
    /// The SDK's folder.
    Path(PathBuf),
    /// A repository that holds it.
    Git(String),
}

impl Sdk {
    /// The dependency, as an inline TOML table.
    fn dependency(&self) -> Result<String> {
        let (key, value) = match self {
            Self::Git(url) => ("git", url.clone()),
            Self::Path(folder) => {
                let advice = || format!("{} is not the SDK, which is sdks/rust in a checkout", folder.display());
                ("path", locate(folder).with_context(advice)?)
            }
            Self::Checkout => {
                let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("sdks/rust");
                let advice = || format!("the SDK is not at {}: pass --sdk-path DIR or --sdk-git URL", folder.display());
                ("path", locate(&folder).with_context(advice)?)
            }
        };
        // TOML reads a JSON string the same way.
        Ok(format!("{{ {key} = {} }}", serde_json::to_string(&value)?))
    }
}

/// The absolute path of the SDK, given its folder or a checkout's.
fn locate(folder: &Path) -> Option<String> {
    let sdk = [folder.join("sdks/rust"), folder.into()].into_iter().find(|it| it.join("Cargo.toml").is_file())?;
    sdk.canonicalize().ok()?.into_os_string().into_string().ok()
}

/// Writes a crate into `folder`, and names it after that folder.
pub fn scaffold(folder: &Path, sdk: &Sdk) -> Result<()> {
    let name = folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy();
    check_name(&name).map_err(|rule| Stop::Usage(format!("`{name}` cannot name a crate: {rule}")))?;
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(is_empty) => ensure!(is_empty, "{} is not empty: choose another name", folder.display()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => bail!("cannot use {} as a folder: {error}", folder.display()),
    }
    let dependency = sdk.dependency()?;

    fs::create_dir_all(folder.join("src")).with_context(|| format!("cannot create {}", folder.display()))?;
    for (file, template) in TEMPLATES {
        let path = folder.join(file);
        let text = template.replace("{{name}}", &name).replace("{{sdk}}", &dependency);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn check_name(name: &str) -> Result<(), &'static str> {
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        Err("start it with a letter")
    } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
        Err("use only ASCII letters, digits, `-` and `_`")
    } else if RESERVED.split_whitespace().any(|word| word == name.replace('-', "_")) {
        Err("it is a keyword, or a crate that the pipeline needs")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_those_that_cargo_takes() {
        assert!(["words", "word-count_2"].iter().all(|name| check_name(name).is_ok()));
        assert!(["", "2words", "my words", "wörter", "fn", "fresnel"].iter().all(|name| check_name(name).is_err()));
    }

    #[test]
    fn a_crate_is_written_once() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("words");
        scaffold(&folder, &Sdk::Checkout).unwrap();
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        assert!(manifest.contains("name = \"words\"") && manifest.contains("/sdks/rust\" }"), "{manifest}");
        assert!(scaffold(&folder, &Sdk::Checkout).unwrap_err().to_string().contains("not empty"));
    }

    #[test]
    fn a_missing_sdk_leaves_nothing_behind() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("words");
        assert!(scaffold(&folder, &Sdk::Path(parent.path().into())).is_err());
        assert!(!folder.exists());
    }
}
