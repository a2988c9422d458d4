"""Where the server listens, and the names by which it is reached."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import ifaddr

from tunehound.client.config import Config
from tunehound.index.errors import Code, TunehoundError


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, dualstack_ipv6=address[0] == "::")
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        message = f"cannot listen at {host}, port {port}: {cause}; see --host and --port"
        raise TunehoundError(Code.BAD_USAGE, message) from None
    # asyncio leaves Nagle's delay on for such a socket's connections: 40 ms for each reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Phones leave without hanging up, and would use up the connections in time.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    return listener


def host_and_port(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        place = urlsplit(f"//{text}")
        if place.hostname and place.port is not None:
            return place.hostname, place.port
    raise TunehoundError(Code.BAD_USAGE, f"`web_plain` looks like 127.0.0.1:8586, not {text}")


def is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(host))
    return False


def is_loopback(host: str) -> bool:
    host = host.strip("[]")
    return ip_address(host).is_loopback if is_address(host) else host == "localhost"


def url_of(host: str, port: int, *, secure: bool) -> str:
    """The URL of a listener. One on every address is named by the likeliest."""
    host = host.strip("[]")
    if is_address(host) and ip_address(host).is_unspecified:
        host = lan_address()
    return f"http{'s' * secure}://{f'[{host}]' if ':' in host else host}:{port}/"


def public_url(config: Config) -> str | None:
    """The page's address behind a proxy, with its final slash."""
    if config.web_url is None:
        return None
    with suppress(ValueError):
        place = urlsplit(config.web_url)
        if place.scheme in ("http", "https") and place.hostname and place.port != 0:
            return f"{place.scheme}://{place.netloc}{place.path.rstrip('/')}/"
    message = f"`web_url` looks like https://music.example.org/, not {config.web_url}"
    raise TunehoundError(Code.BAD_USAGE, message)


def lan_address() -> str:
    """This machine's IPv4 address on the interface of its default route, or else on any."""
    routes = [line.split() for line in Path("/proc/net/route").read_text().splitlines()]
    default = [route[0] for route in routes if route[1] == "00000000"]
    adapters = sorted(ifaddr.get_adapters(), key=lambda adapter: adapter.name not in default)
    own = (ip.ip for adapter in adapters for ip in adapter.ips if isinstance(ip.ip, str))
    return next((address for address in own if not is_loopback(address)), "127.0.0.1")


def names(config: Config) -> set[str]:
    """The host names that mean this server. A web page elsewhere can give it any other."""
    own = socket.gethostname()
    given = [*config.web_names, config.web_host, urlsplit(public_url(config) or "").hostname or ""]
    every = {"localhost", own, f"{own.partition('.')[0]}.local", *given}
    try:
        return {n.lower().rstrip(".").encode("idna").decode() for n in every if n and ":" not in n}
    except UnicodeError:
        raise TunehoundError(Code.BAD_USAGE, "`web_names` must be host names") from None
