# Every test_*.py below tests/. Arguments go to pytest.
if runs_without_conda "the tests of the lab, the notebooks and Dask"; then
  use_distribution_python
  set -- --ignore tests/lab --ignore tests/notebooks "$@"
fi
have dot || need_apt graphviz # The docs draw a topology.
use_package
python -m pytest "$@"
