//! The generations of GPUs whose conventions and assembly differ.

/// A generation, which a processor names among its features.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Amdgpu {
    Gfx6,
    Gfx9,
    /// With waves of 32 threads, as gfx1250 has it.
    Gfx12,
}
