//! Random numbers and special functions, shared by the simulator and the network.

pub mod random;
pub mod special;

/// Runs `$body`, and all that it inlines, with the widest SIMD instructions that the processor has.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorised;
