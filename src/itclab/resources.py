"""Where the Stan programs and manuscripts are, in a checkout or an installed package."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
