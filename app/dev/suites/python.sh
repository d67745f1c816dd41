# Every test_*.py below tests/. Arguments go to pytest.
use_package
python -m pytest "$@"
