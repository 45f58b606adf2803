# Everything that builds, lints and tests Tenon. `make` installs it into .env/.
name: tenon
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx 15.*
  - cmake >=3.28
  - ninja
  - ccache
  - mold
  - clang-tools 22.*
  - clang-22  # For the built-in headers that clang-tidy needs.
  - shellcheck
  - python >=3.11
  - ruff
  - mypy
  - pytest
  - pytest-xdist
  # Libraries
  - libboost-devel >=1.86
  - libcurl >=8.5
  - openssl 3.*
  - simdjson >=3.10
  - yaml 0.2.*
  - pugixml >=1.14
  - tomlplusplus
  - aws-sdk-cpp 1.11.*
  - highs >=1.9
  - cli11 >=2.4
  - fmt
  - ftxui 6.*
  - prometheus-cpp >=1.2
  - gtest >=1.15
  - rapidcheck
  - benchmark >=1.8
  # Packaging
  - crane
  - patchelf
  # Real peers for the sandbox and the tests
  - kubernetes-server 1.34.*
  - kubernetes-client 1.34.*
  - etcd
  - kubernetes-helm
  - openshift-cli
  - awscli
  - botocore
  - pyyaml
  - moto
  - jsonpath-ng  # For moto's EventBridge.
  - opentofu
  - terraform-provider-aws 6.*
  - terraform-provider-helm 3.*
  - prometheus
