#!/usr/bin/env bash
# Installs the peers that the product does not depend on: ./run benchmarks/peers/install.sh
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
"${MAMBA_ROOT_PREFIX:?start this with ./run}/bin/micromamba" create --yes --quiet \
    --prefix "${ITCLAB_PEERS:-$root/.tools/peers}" --override-channels --channel conda-forge \
    r-base r-survival r-glmnet r-netmeta lifelines
