//! What Fresnel keeps outside memory: artifacts and spilled batches.
