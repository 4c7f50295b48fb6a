# Sourced by every script. Each `need_*` finds a tool or installs it, under $REIONFLOW_CACHE where it can.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

: "${REIONFLOW_CACHE:=${XDG_CACHE_HOME:-$HOME/.cache}/reionflow}"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$REIONFLOW_CACHE/target}"
export PATH="$REIONFLOW_CACHE/tools/bin:$REIONFLOW_CACHE/rust/bin:$PATH:$HOME/.cargo/bin"
WASM=wasm32-unknown-unknown

have() { command -v "$1" >/dev/null; }
fail() { echo "error: $*" >&2; exit 1; }

# conda_env NAME PACKAGE…
conda_env() {
  local prefix="$REIONFLOW_CACHE/$1"
  shift
  [ ! -e "$prefix/.complete" ] || return 0
  have micromamba || fail "micromamba is needed to install $*"
  micromamba create -y -q -p "$prefix" -c conda-forge "$@" >&2
  touch "$prefix/.complete"
  hash -r
}

debian() {
  have apt-get || fail "please install: $*"
  local root=()
  [ "$(id -u)" = 0 ] || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

rust_is_ready() {
  have rustc && [ "$(rustc -V | cut -d. -f2)" -ge 95 ] && [ -d "$(rustc --print sysroot)/lib/rustlib/$WASM" ] &&
    cargo fmt --version >/dev/null 2>&1 && clippy-driver -V >/dev/null 2>&1
}

need_rust() {
  have cc || debian build-essential
  have rustup || have micromamba || rust_is_ready ||
    { have curl || debian curl ca-certificates; curl -fsS https://sh.rustup.rs | sh -s -- -y --no-modify-path; }
  if ! rust_is_ready && have rustup; then
    if [ "$(rustc -V | cut -d. -f2)" -ge 95 ]; then
      { rustup target add $WASM && rustup component add rustfmt clippy; } || true
    elif rustup toolchain install 1.96.0 -t $WASM -c rustfmt -c clippy; then
      export RUSTUP_TOOLCHAIN=1.96.0
    fi
  fi
  if ! rust_is_ready && have micromamba; then
    conda_env rust rust=1.96.0 "rust-std-$WASM=1.96.0" trunk=0.21.14
  fi
  rust_is_ready || fail "Rust 1.95 or later is needed, with rustfmt, clippy and the $WASM target"
}

# cargo_tool COMMAND CRATE VERSION. These are not hot code, so they are built quickly.
cargo_tool() {
  [ "$("$1" --version 2>/dev/null)" = "$1 $3" ] ||
    CARGO_TARGET_DIR="$REIONFLOW_CACHE/tools/target" CARGO_PROFILE_RELEASE_OPT_LEVEL=1 CARGO_PROFILE_RELEASE_LTO=false \
      cargo install --locked --force --root "$REIONFLOW_CACHE/tools" --bin "$1" "$2@$3"
}

need_site_tools() {
  need_rust
  cargo_tool trunk trunk 0.21.14
  cargo_tool wasm-bindgen wasm-bindgen-cli "$(grep -A1 '^name = "wasm-bindgen"$' Cargo.lock | tail -n 1 | cut -d'"' -f2)"
}

# need_browser FOLDER: Chromium, and that folder's npm packages.
need_browser() {
  [ -n "${CHROMIUM:-}" ] || have chromium || debian chromium fonts-dejavu-core
  CHROMIUM="${CHROMIUM:-$(command -v chromium)}"
  export CHROMIUM
  have npm || debian nodejs npm
  # Playwright needs Node 20, and Debian 12 has 18.
  if [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
    npm install --prefix "$REIONFLOW_CACHE/node" --no-audit --no-fund --silent node@22
    PATH="$REIONFLOW_CACHE/node/node_modules/.bin:$PATH"
  fi
  npm ci --prefix "$1" --no-audit --no-fund --silent
}

# The native GPU tests need an adapter. On Linux without a GPU, Mesa has a software one.
need_adapter() {
  [ "$(uname)" != Linux ] || compgen -G '/usr/share/vulkan/icd.d/*.json' >/dev/null || debian mesa-vulkan-drivers libvulkan1
}

need_python_linters() {
  local venv="$REIONFLOW_CACHE/linters"
  if [ ! -x "$venv/bin/mypy" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || debian python3-venv
    python3 -m venv "$venv"
    "$venv/bin/pip" install -q ruff==0.14.0 mypy==1.18.2
  fi
  PATH="$venv/bin:$PATH"
}
