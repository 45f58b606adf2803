#!/usr/bin/env bash
# Installs environment.yml into the folder given, with whichever conda installer there is.
set -euo pipefail
prefix=$1
cd "$(dirname "$0")/.."

for installer in micromamba mamba conda; do
  command -v "$installer" >/dev/null || continue
  echo "Installing the toolchain into $prefix with $installer (about 6 GB, once)."
  if [ -d "$prefix/conda-meta" ]; then
    if [ "$installer" = micromamba ]; then
      exec micromamba install --yes --quiet --prefix "$prefix" --file environment.yml
    fi
    exec "$installer" env update --quiet --prefix "$prefix" --file environment.yml
  fi
  exec "$installer" env create --yes --quiet --prefix "$prefix" --file environment.yml
done

cat >&2 <<'END'
Tenon takes its compiler, libraries and test servers from conda-forge, and needs micromamba, mamba
or conda on PATH to install them. None was found. micromamba is one file and needs no root:

  "${SHELL}" <(curl -L micro.mamba.pm/install.sh)

Then open a new shell and run make again.
END
exit 1
