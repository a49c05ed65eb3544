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
    #[cfg(target_arch = "x86_64")]
    let best = detect_avx512().map_or(best, Level::Avx512);
    match std::env::var("GENHUBER_SIMD").map(|cap| cap.to_lowercase()).as_deref() {
        Ok("baseline") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
        _ => best,
    }
}

/// The SIMD crate's own test also asks for `xsaves`, which some virtual machines hide.
#[cfg(target_arch = "x86_64")]
fn detect_avx512() -> Option<fearless_simd::Avx512> {
    macro_rules! has_all {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    let is_supported = has_all!(
        "adx" "aes" "avx512bitalg" "avx512bw" "avx512cd" "avx512dq" "avx512f" "avx512ifma"
        "avx512vbmi" "avx512vbmi2" "avx512vl" "avx512vnni" "avx512vpopcntdq" "bmi1" "bmi2"
        "cmpxchg16b" "fma" "fxsr" "gfni" "lzcnt" "movbe" "pclmulqdq" "popcnt" "rdrand" "rdseed"
        "sha" "vaes" "vpclmulqdq" "xsave" "xsavec" "xsaveopt"
    );
    // SAFETY: these are all of the token's features but `xsaves`. Its two instructions are
    // privileged, so no compiler emits them for a program.
    is_supported.then(|| unsafe { fearless_simd::Avx512::assume_supported() })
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

/// Asks for the cache line that a loop over `values` will reach after `distance` elements. A loop
/// with much arithmetic does not run far enough ahead by itself.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn prefetch<T>(values: &[T], distance: usize) {
    let _ahead = values.as_ptr().wrapping_add(distance).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, which reads nothing and accepts any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_ahead);
    }
}

/// Asks for a cache line that is not needed soon enough for the first-level cache.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn prefetch_far<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as in `prefetch`.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}

/// `dispatch!(f64, zero => body)` compiles `body` once per instruction set and runs the best one,
/// with `zero` bound to a vector of zeros.
///
/// Whatever `body` calls on vectors must be inlined. Otherwise it is compiled without the
/// instruction set and runs many times slower. Only builds without debug assertions force that,
/// since unoptimized code gives every inlined value a place on the stack, and would overflow it.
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

/// Forces a closure inline, for a kernel to call on vectors.
macro_rules! inlined {
    ($($closure:tt)*) => {{
        #[inline(always)]
        $($closure)*
    }};
}
pub(crate) use inlined;
