//! Where a job is in its life.

pub use fresnel_proto::job::job_state::Enum as State;

/// Whether a job in this state has ended.
pub fn is_final(state: State) -> bool {
    matches!(state, State::Done | State::Failed | State::Cancelled | State::Updated | State::Drained)
}
