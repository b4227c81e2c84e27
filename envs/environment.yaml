# Programs, for a platform that has no pinned file beside this one.
# Python libraries come from PyPI, at the versions in pins.txt.
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip
  - cmdstan=2.39
  - quarto=1.9
