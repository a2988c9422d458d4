"""Settings for the daemon and its clients: flags, then TUNEHOUND_* variables, then a TOML file."""

import os
from pathlib import Path
from typing import Annotated, Any
lazy import tomllib
lazy from difflib import get_close_matches

import msgspec
import platformdirs

from tunehound.daemon.config import DaemonConfig
from tunehound.daemon.endpoints import parse_endpoint
from tunehound.index.errors import Code, TunehoundError
lazy from tunehound.index.rules.syntax import parse_rule

_PATH_LISTS = ("folders", "exclude", "mpd_map", "web_names")
_LISTS = (*_PATH_LISTS, "may_play")


class Config(DaemonConfig, frozen=True):
    """The daemon's settings, which share the file, and those that only clients use."""

    key: Path | None = None
    device: str | int | None = None
    mpd_map: tuple[str, ...] = ()

    web_host: str = "127.0.0.1"
    web_port: Annotated[int, msgspec.Meta(ge=0, le=65_535)] = 8585
    web_plain: str | None = None
    web_url: str | None = None
    web_names: tuple[str, ...] = ()
    web_certificate: Path | None = None
    web_key: Path | None = None
    subsonic_url: str | None = None
    subsonic_user: str = ""
    subsonic_password: str = ""


def load_config(file: Path | None = None, **flags: Any) -> Config:
    """Gather the settings. A flag that is None or an empty list counts as not given."""
    named = file or os.environ.get("TUNEHOUND_CONFIG")
    file = Path(named or platformdirs.user_config_path("tunehound") / "config.toml").expanduser()
    settings = _checked(_read(file), str(file), file.parent) if named or file.exists() else {}
    for name in Config.__struct_fields__:
        variable = f"TUNEHOUND_{name.upper()}"
        if text := os.environ.get(variable):
            value = text.split(os.pathsep) if name in _PATH_LISTS else text
            settings |= _checked({name: value}, variable, Path())
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    return Config(**settings | _checked(given, "the command line", Path()))


def field_and_problem(error: Exception) -> tuple[str, str]:
    """Split a validation error into the field that it is about, if any, and plain words."""
    problem, _, field = str(error).replace("`", "").partition(" - at $.")
    return field, problem


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise TunehoundError(Code.BAD_USAGE, f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TunehoundError(Code.BAD_USAGE, f"{file} must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise TunehoundError(Code.BAD_USAGE, f"{file} is not valid TOML: {error}") from None


def _checked(settings: dict[str, Any], source: str, base: Path) -> dict[str, Any]:
    """Validate the settings from one source, and resolve its relative paths against `base`."""

    def path(_kind: type, text: Any) -> Path:
        if not isinstance(text, str | Path) or not str(text):
            raise TypeError("Expected a path")
        return Path(os.path.abspath(base / os.path.expanduser(text)))

    for name in settings.keys() - set(Config.__struct_fields__):
        close = get_close_matches(name.lower(), Config.__struct_fields__, n=1)
        hint = (
            f"did you mean `{close[0]}`?" if close else f"use {', '.join(Config.__struct_fields__)}"
        )
        raise TunehoundError(Code.BAD_USAGE, f"{source}: unknown setting `{name}`; {hint}")
    listed = {n: [v] if n in _LISTS and isinstance(v, str) else v for n, v in settings.items()}
    try:
        config = msgspec.convert(listed, Config, strict=False, dec_hook=path)
        parse_endpoint(config.endpoint)
        if config.remote and not parse_endpoint(config.remote).is_tcp:
            raise ValueError("`remote` must look like tcp://0.0.0.0:5858")
        for rule in config.may_play:
            parse_rule(rule)
    except (msgspec.ValidationError, ValueError) as error:
        message = ": ".join(filter(None, (source, *field_and_problem(error))))
        raise TunehoundError(Code.BAD_USAGE, message) from None
    except TunehoundError as error:
        raise TunehoundError(error.code, f"{source}: {error}") from None
    return {name: getattr(config, name) for name in settings}
