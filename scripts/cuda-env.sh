# Finds or installs a CUDA toolkit, and sets `root`, `target` and the variables that a CUDA build reads.
# The other scripts source it, and scripts/build-cuda lists its settings.
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
version=${SPINGLASS_CUDA_VERSION:-}
# Cargo would not notice that candle's kernels were compiled by another toolkit.
target=${CARGO_TARGET_DIR:-$root/target}/cuda${version:+-$version}
target=$(realpath -m "${SPINGLASS_CUDA_TARGET:-$target}")

find_toolkit() {
  local nvcc
  for nvcc in "${CUDA_HOME:+$CUDA_HOME/bin/nvcc}" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc; do
    if [[ -x $nvcc && -z $version ]]; then
      dirname "$(dirname "$(realpath "$nvcc")")"
      return
    fi
  done
  echo "${XDG_CACHE_HOME:-$HOME/.cache}/spinglass/cuda-${version:-13.0}"
}

toolkit=$(realpath -m "${SPINGLASS_CUDA_TOOLKIT:-$(find_toolkit)}")
if [[ ! -x $toolkit/bin/nvcc ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "error: there is no CUDA toolkit in $toolkit; name yours in SPINGLASS_CUDA_TOOLKIT, or" \
      "install micromamba (https://mamba.readthedocs.io) and this script will fetch one" >&2
    exit 1
  fi
  micromamba create -y -p "$toolkit" -c conda-forge "cuda-version=${version:-13.0}" cuda-nvcc \
    cuda-cudart-dev cuda-nvrtc-dev libcublas-dev libcurand-dev cuda-driver-dev >&2
fi

# NVIDIA's installers and conda-forge both keep the libraries here. A distribution's are in /usr.
CUDA_ROOT=$toolkit/targets/$(uname -m | sed s/aarch64/sbsa/)-linux
[[ -d $CUDA_ROOT ]] || CUDA_ROOT=$toolkit
export PATH=$toolkit/bin:$PATH CUDA_ROOT CUDA_PATH=$CUDA_ROOT SPINGLASS_RPATH=$CUDA_ROOT/lib
export LIBRARY_PATH=$CUDA_ROOT/lib:$CUDA_ROOT/lib/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}
# Of candle's own kernels. From 90 up it builds for that one architecture alone.
export CUDA_COMPUTE_CAP=${CUDA_COMPUTE_CAP:-75}

# Nothing that links CUDA starts without a driver, so leave the toolkit's stand-in for tests.
mkdir -p "$target/stub-driver"
ln -sf "$CUDA_ROOT/lib/stubs/libcuda.so" "$target/stub-driver/libcuda.so.1"
