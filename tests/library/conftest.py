import ctypes

import pytest

from maskwright.cli import library


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Where `maskwright library --install` has put the libraries. A process can load only one copy of them."""
    folder = tmp_path_factory.mktemp("host") / "a lib"
    library.install(folder)
    return folder


@pytest.fixture(scope="session")
def load(folder):
    return lambda name: ctypes.CDLL(str(folder / library.PLACES[name].name))
