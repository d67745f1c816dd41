# For systems without apt:  micromamba create -f environment.yml && micromamba activate acksim
name: acksim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - ccache
  - clang-format=19
  - clang-tools=19
  - nodejs
  - graphviz
  - catch2
  - cli11
  - eigen
  - fmt
  - libboost-devel
  - nlohmann_json
  - rapidjson
  - tomlplusplus
  # Python and brokers. Where apt gives the above, ./dev installs the rest of this list by itself.
  - python=3.12
  - pip
  - python-build
  - scikit-build-core
  - pybind11
  - numpy
  - pandas
  - pandas-stubs
  - distributed
  - pytest
  - jsonschema
  - ruff
  - mypy
  - simpy
  - matplotlib-base
  - jupytext
  - nbclient
  - nbconvert
  - ipykernel
  - celery=5.6
  - pika
  - redis-py
  - rabbitmq-server=4.2
  - redis-server
