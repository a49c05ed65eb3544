//! Run-time choice of the instruction set.

use fearless_simd::Level;
use once_cell::race::OnceBox;

/// What [`dispatch!`] expands to.
pub(crate) mod backend {
    pub(crate) use fearless_simd::Simd;
    #[cfg(not(target_arch = "x86_64"))]
    pub(crate) use fearless_simd::dispatch;
}

#[inline]
pub(crate) fn level() -> Level {
    static LEVEL: OnceBox<Level> = OnceBox::new();
    *LEVEL.get_or_init(|| Box::new(choose_level()))
}

fn choose_level() -> Level {
    let best = Level::new();
    match std::env::var("GENHUBER_SIMD").map(|cap| cap.to_lowercase()).as_deref() {
        Ok("baseline") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
        _ => best,
    }
}

/// The name of the instruction set that the kernels use.
#[cfg(feature = "python")]
pub(crate) fn level_name() -> &'static str {
    match level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        _ => "baseline",
    }
}

/// Asks for the cache line that a sweep through `values` will reach after `distance` elements. A loop
/// with much arithmetic does not run far enough ahead by itself.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], distance: usize) {
    let _ahead = values.as_ptr().wrapping_add(distance).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, which reads nothing and accepts any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_ahead);
    }
}

/// `dispatch!(f64, zero => body)` compiles `body` once per instruction set and runs the best one,
/// with `zero` bound to a vector of zeros.
///
/// Whatever `body` calls on vectors must be `#[inline(always)]`. Otherwise it is compiled without
/// the instruction set and runs many times slower.
macro_rules! dispatch {
    ($real:ty, $zero:ident => $body:expr) => {{
        let level = $crate::simd::level();
        // SSE4.2 gains little over the baseline, and would add a third to the build.
        #[cfg(target_arch = "x86_64")]
        let result = if let Some(token) = level.as_avx512() {
            $crate::simd::dispatch!(@with token, $real, $zero => $body)
        } else if let Some(token) = level.as_avx2() {
            $crate::simd::dispatch!(@with token, $real, $zero => $body)
        } else {
            let token = level.as_sse2().expect("every x86-64 has SSE2");
            $crate::simd::dispatch!(@with token, $real, $zero => $body)
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = $crate::simd::backend::dispatch!(
            level, token => $crate::simd::dispatch!(@with token, $real, $zero => $body)
        );
        result
    }};
    (@with $token:ident, $real:ty, $zero:ident => $body:expr) => {
        $crate::simd::backend::Simd::vectorize(
            $token,
            #[inline(always)]
            || {
                let $zero = $crate::simd::Pack::<_, $real>::zero($token);
                $body
            },
        )
    };
}
pub(crate) use dispatch;
