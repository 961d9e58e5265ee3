"""Temporary keyrings, which replace the machine's own in every test of this package."""

import keyring.backend
import keyring.core
import pytest
from keyring.backends.chainer import ChainerBackend
from keyrings.alt.file import PlaintextKeyring

from orangecontrib.infogain.widgets.sources import passwords


class MemoryKeyring(keyring.backend.KeyringBackend):
    """A fake of the operating system's keyring."""

    priority = 5
    viable = False  # Excludes the class from keyring's backend discovery.

    def __init__(self):
        self.passwords = {}

    def get_password(self, _service, username):
        return self.passwords.get(username)

    def set_password(self, _service, username, password):
        self.passwords[username] = password


@pytest.fixture
def secure_keyring():
    return MemoryKeyring()


@pytest.fixture
def plaintext_keyring(tmp_path):
    backend = PlaintextKeyring()
    backend.file_path = str(tmp_path / "keyring_pass.cfg")
    return backend


@pytest.fixture(autouse=True)
def install_keyrings(monkeypatch, secure_keyring):
    """A function that activates one backend, or a chain of several, as in a new process."""

    def install_backends(*backends):
        monkeypatch.setattr(keyring.backend, "get_all_keyring", lambda: backends)
        active_backend = ChainerBackend() if len(backends) > 1 else backends[0]
        monkeypatch.setattr(keyring.core, "_keyring_backend", active_backend)
        monkeypatch.setattr(passwords, "_session_passwords", {})

    install_backends(secure_keyring)
    return install_backends
