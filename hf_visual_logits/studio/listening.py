"""Serving a shelf of stories at an address."""

import errno
import socket
from ipaddress import ip_address
from secrets import token_urlsafe
from threading import Thread

import uvicorn

from .server import application
from .shelf import Shelf

_PORTS = range(7860, 7960)
_OWN_NAMES = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Listener:
    """Serves in the background until it is closed. Off this computer's own addresses, `url` holds a secret."""

    def __init__(self, shelf: Shelf, host: str, port: int | None) -> None:
        bound = _bind(host := host.strip("[]"), port)
        address, port = bound.getsockname()[:2]
        name = _OWN_NAMES.get(address, host)
        name = f"[{name}]" if ":" in name else name
        self.url = f"http://{name}:{port}/"
        if _is_loopback(address):
            app = application(shelf, ["localhost", "127.0.0.1", "[::1]", name], secret=None)
        else:
            app = application(shelf, hosts=None, secret=(secret := token_urlsafe(16)))
            self.url += f"?secret={secret}"
        config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2)
        self._server = uvicorn.Server(config)
        self.thread = Thread(target=self._server.run, args=([bound],), daemon=True)
        self.thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self.thread.join()


def _is_loopback(address: str) -> bool:
    return ip_address(address).is_loopback


def _bind(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    *first, last = _PORTS if port is None else [port]
    for each in first:
        try:
            return socket.create_server((host, each), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return socket.create_server((host, last), family=family)
