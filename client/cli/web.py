"""The `web` command: who can reach the server, and telling its owner the way in."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import platformdirs
import segno

from tunehound.client.cli.output import Output
from tunehound.client.config import Config
from tunehound.client.web import addresses
from tunehound.client.web.tokens import Tokens, link, save_secret
from tunehound.index.errors import Code, TunehoundError
lazy from tunehound.client.jukebox.address import Address
lazy from tunehound.client.web import certificate, server
lazy from tunehound.client.web.demo import demo
lazy from tunehound.client.web.shared import Shared

_URLS = "urls.json"  # where it last served, which flags may have chosen


def web(options: Namespace, config: Config, output: Output) -> None:
    folder = platformdirs.user_state_path("tunehound") / "web"
    if not (options.links or options.withdraw):
        return _serve(folder, config, output, is_demo=options.demo)
    tokens = Tokens(folder)
    if options.withdraw:
        tokens.renew(options.withdraw)
        output.note(f"The old {options.withdraw} token no longer works.")
    served = folder / _URLS
    urls = json.loads(served.read_text()) if served.exists() else _urls(config, config.web_port)
    return _announce(output, tokens, *urls)


def _serve(folder: Path, config: Config, output: Output, *, is_demo: bool) -> None:
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("tunehound.client").setLevel(logging.INFO)
    Address.from_environment()  # to refuse a mistake in it now
    if config.web_certificate:
        certificate.check(config.web_certificate, config.web_key)
    elif config.web_key:
        raise TunehoundError(Code.BAD_USAGE, "`web_key` goes with `web_certificate`")
    main = addresses.listen(config.web_host, config.web_port)
    plain = config.web_plain and addresses.listen(*addresses.host_and_port(config.web_plain))
    url, guest_url = _urls(config, main.getsockname()[1])
    with ExitStack() as stack:
        samples: Mapping[str, Path] = {}
        if is_demo:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            config, samples = stack.enter_context(demo(folder, config, output))
        tokens = Tokens(folder)
        save_secret(folder / _URLS, json.dumps([url, guest_url]).encode())
        files = config.web_certificate, config.web_key
        if _is_secure(config) and not config.web_certificate:
            hosts = {*addresses.names(config), "127.0.0.1", urlsplit(url).hostname or ""}
            files = certificate.self_signed(folder, hosts - {"0.0.0.0"})
            output.note(f"Each browser will warn once of the certificate, which is {files[0]}")
        listeners = [server.Listener(main, *files), *([server.Listener(plain)] if plain else [])]

        def ready() -> None:
            if output.json or sys.stdout.isatty() or is_demo:
                _announce(output, tokens, url, guest_url)
            else:  # it may be a log
                output.show({}, [f"Serving {url}; `tunehound web --links` shows the way in."])

        server.run(Shared(config, tokens, guest_url, samples), listeners, ready)


def _is_secure(config: Config) -> bool:
    return bool(config.web_certificate) or not addresses.is_loopback(config.web_host)


def _urls(config: Config, port: int) -> tuple[str, str | None]:
    """The server's own address, and the one for other machines, if they have any."""
    own = addresses.url_of(config.web_host, port, secure=_is_secure(config))
    is_local = addresses.is_loopback(config.web_host)
    return own, addresses.public_url(config) or (None if is_local else own)


def _announce(output: Output, tokens: Tokens, url: str, guest_url: str | None) -> None:
    owner, guest = tokens.of("owner"), tokens.of("guest")
    fields = {"type": "web", "url": url, "token": owner, "guest_token": guest}
    output.show(fields, _lines(guest_url or url, owner, guest, is_local=not guest_url))


def _lines(url: str, owner: str, guest: str, *, is_local: bool) -> Iterator[str]:
    yield f"Open this, and keep it to yourself:  {link(url, owner)}"
    yield f"Guests can listen and watch at:      {link(url, guest)}"
    if is_local:
        yield "Only this machine can reach it. For phones, add --host 0.0.0.0."
    else:
        segno.make_qr(link(url, guest)).terminal(drawing := StringIO(), compact=True)
        yield from ["", *drawing.getvalue().splitlines()]
