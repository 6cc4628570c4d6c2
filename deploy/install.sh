#!/bin/sh
# Creates a virtual environment on the Python of .python-version, and installs Rarebird in it.
# Usage, from the repository's root: install.sh DIRECTORY [ARGUMENTS OF `uv pip install`]. By default it installs a
# wheel with the s3 extra. make, the image and CI all run this.
set -eu
venv_directory=$1
shift
[ $# -gt 0 ] || set -- '.[s3]'
python=${PYTHON:-$(cat .python-version)}
torch_index=${TORCH_INDEX:-https://download.pytorch.org/whl/cpu}
export UV_COMPILE_BYTECODE="${UV_COMPILE_BYTECODE:-1}"
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT

exit_with_error() {
    echo "$1" >&2
    exit 1
}

if uv=$(command -v uv); then
    # An activated environment's uv would be deleted below, when that environment is recreated.
    case $uv in */"$venv_directory"/bin/uv) cp "$uv" "$temp_directory" && uv=$temp_directory/uv ;; esac
else
    uv=$temp_directory/bin/uv
    # Outside the repository, because pyenv's python3 fails there if .python-version is not installed.
    (cd "$temp_directory" && python3 -m venv . && bin/pip install uv) >"$temp_directory/log" 2>&1 ||
        exit_with_error "uv could not be installed with python3. Install it (https://docs.astral.sh/uv/), and try again."
    # uv does not read pip's configuration.
    if index_url=${PIP_INDEX_URL:-$("$temp_directory/bin/pip" config get global.index-url 2>/dev/null)}; then
        export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$index_url}"
    fi
fi

"$uv" venv --quiet --no-project --clear --seed --python "$python" "$venv_directory" 2>"$temp_directory/log" ||
    exit_with_error "Python $python was not found and could not be downloaded. Install it, and try again."
install_packages() { "$uv" pip install --quiet --python "$venv_directory" --constraint constraints.txt "$@"; }

# On Linux, PyPI's torch is a CUDA build of several GB, so the CPU build is tried first.
UV_HTTP_RETRIES=0 install_packages --no-deps --default-index "$torch_index" torch 2>/dev/null ||
    echo "$torch_index cannot be used, so torch comes from the default index. That may take several GB."
install_packages "$@"
"$uv" pip check --quiet --python "$venv_directory"
