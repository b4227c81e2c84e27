from pathlib import Path

import pytest
import yaml

from scripts.modifier_discovery.settings import Design, Summary


@pytest.fixture(scope="session")
def config():
    return yaml.safe_load(
        (Path(__file__).parents[3] / "config/modifier_discovery.yaml").read_text()
    )


@pytest.fixture(scope="session")
def design(config):
    return Design(**config["design"])


@pytest.fixture(scope="session")
def summary(config):
    return Summary(**config["summary"])
