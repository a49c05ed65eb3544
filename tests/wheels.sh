#!/usr/bin/env bash
# Builds the Linux wheels into dist/, and checks the platforms that this machine is not.
# Name steps to run only those: tests/wheels.sh build install
# It needs x86-64 Linux, rustup, and micromamba, which brings other Pythons and QEMU from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
arm=aarch64-unknown-linux-gnu
oldest_python=$(sed -n 's/^requires-python = ">=\(.*\)"/\1/p' pyproject.toml)

conda_env() {
    micromamba create --quiet --yes --prefix "$work/$1" -c conda-forge "${@:2}"
}

# Zig links against the symbols of an old glibc, so no container is needed.
step_build() {
    rm -f dist/*manylinux*.whl
    for machine in aarch64 x86_64; do
        rustup target add "$machine-unknown-linux-gnu"
        maturin build --release --zig --compatibility manylinux_2_28 \
            --target "$machine-unknown-linux-gnu" --out dist
        # auditwheel names the oldest glibc that the symbols allow.
        audit=$(auditwheel show dist/genhuber-*-abi3-manylinux_2_28_"$machine".whl)
        echo "$audit"
        glibc=$(grep -om1 "\"manylinux_2_[0-9]*_$machine\"" <<< "$audit" | cut -d_ -f3)
        test "$glibc" -le 28
    done
}

step_install() {
    for python in "python=$oldest_python" python; do
        conda_env "$python" "$python"
        uv pip install --quiet --python "$work/$python/bin/python" --only-binary :all: \
            mpmath pytest scipy dist/*manylinux*x86_64.whl
        "$work/$python/bin/python" --version
        "$work/$python/bin/pytest" -q -p no:cacheprovider \
            tests/python/centers/test_rules.py tests/python/losses/test_paper.py
        "$work/$python/bin/pytest" -q -p no:cacheprovider tests/python/test_introspection.py -k core
    done
}

step_other_systems() {
    for target in x86_64-pc-windows-msvc aarch64-apple-darwin; do
        rustup target add "$target"
        cargo check --locked --all-targets --features python --target "$target"
    done
    conda_env lint actionlint shellcheck
    PATH="$work/lint/bin:$PATH" actionlint
}

use_qemu() {
    conda_env qemu qemu-execve-aarch64
    qemu=$work/qemu/bin/qemu-execve-aarch64
    export QEMU_LD_PREFIX=$work/qemu/aarch64-conda-linux-gnu/sysroot
    # Python runs faster on this common server core than on QEMU's default, which has every feature.
    export QEMU_CPU=neoverse-n1
}

step_arm_crate() {
    use_qemu
    rustup target add $arm
    # Emulation is too slow for the unoptimized test profile.
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$qemu \
        cargo-zigbuild test --locked --tests --profile dev --target $arm.2.28
}

step_arm_wheel() {
    use_qemu
    conda_env arm --platform linux-aarch64 python
    python=("$qemu" "$work/arm/bin/python")
    uv pip install --quiet --only-binary :all: --target "$work/packages" \
        --constraints requirements.lock \
        --python-platform aarch64-manylinux_2_28 \
        --python-version "$("${python[@]}" --version | cut -d' ' -f2)" \
        --group test dist/*manylinux*aarch64.whl
    # Emulation is up to 35 times slower, so these files stand for the lanes, windows and losses.
    PYTHONPATH=$work/packages "${python[@]}" -m pytest -q -p no:cacheprovider \
        tests/python/centers/test_{rules,groups_and_windows}.py \
        tests/python/losses/test_{paper,conformance}.py
}

(($#)) || set -- build install other_systems arm_crate arm_wheel
for step; do
    echo "== $step"
    "step_$step"
done
