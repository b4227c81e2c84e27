# ./run fetches py-rattler from PyPI, which fetches micromamba, which installs the rest.
py_rattler_version=0.30.2
micromamba_version=2.9.0
