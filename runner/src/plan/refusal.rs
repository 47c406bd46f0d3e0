//! Why a pipeline is turned away at submission.

use fresnel_model::GraphError;

/// Why a pipeline cannot run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// One transform is at fault.
    #[error("transform {name:?} cannot run: {cause}")]
    Transform {
        /// Its unique name.
        name: String,
        /// What is wrong with it.
        cause: GraphError,
    },
    /// The fault lies in no one transform.
    #[error("the pipeline cannot run: {0}")]
    Pipeline(GraphError),
}

impl Refusal {
    /// Blames the transform called `name`.
    pub(super) fn of(name: &str, cause: GraphError) -> Self {
        Self::Transform { name: name.into(), cause }
    }
}

/// Makes a [`GraphError`] as `format!` makes a string.
macro_rules! fault {
    ($($format:tt)+) => {
        fresnel_model::GraphError(format!($($format)+))
    };
}
pub(super) use fault;
