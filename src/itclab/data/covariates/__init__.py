"""The kinds of covariate. `itclab.data.margins` lists them by name."""
