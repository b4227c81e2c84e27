"""Scripts for the peers that install.sh puts in an environment of their own."""
