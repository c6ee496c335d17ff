//! An equality-saturation superoptimizer for gfx950 and AArch64.

mod diagnostic;
mod ir;
mod read;
