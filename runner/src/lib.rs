//! The control plane: job and artifact services, the planner and leases.
