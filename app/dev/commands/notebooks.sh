# notebooks [OPTION...]: Open the lessons of notebooks/ in JupyterLab, which gets the options
need_python jupyterlab
use_package
jupytext --quiet --sync --set-kernel python3 notebooks/*.py
exec jupyter lab notebooks/1_prefetch_matrix.ipynb "$@"
