"""Tests by difference against other engines. `scripts/test-peers` runs them with the right release of xgrammar."""

from importlib import import_module, metadata

import pytest

XGRAMMAR_VERSION = "0.2.9"


@pytest.fixture(scope="session")
def xgrammar():
    """The module. A test that asks for it is skipped under any other release."""
    found = next(metadata.distributions(name="xgrammar"), None)
    if found is None or found.version != XGRAMMAR_VERSION:
        pytest.skip(f"needs xgrammar {XGRAMMAR_VERSION}; run scripts/test-peers")
    return import_module("xgrammar")
