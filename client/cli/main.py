"""The `tunehound` command. Each command's module is imported only when it is run."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from tunehound.client.cli.arguments import parse
from tunehound.client.cli.output import Output, Status
from tunehound.client.config import Config, load_config
from tunehound.index.errors import Code, TunehoundError


def main() -> NoReturn:
    # Queries and workers already fill the cores; threads inside BLAS or faiss would only contend.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except OSError as error:  # such as a full disk, so standard output may be of no use
        print(f"tunehound: {error.strerror or error}", file=sys.stderr)
        status = Status.FAILED
    sys.stderr.flush()
    os._exit(status)  # an orderly exit would wait for threads that are merging or compiling


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    options = parse(arguments)
    output = Output(json=options.json)
    module, function = options.command.split(":")
    try:
        flags = {name: getattr(options, name, None) for name in Config.__struct_fields__}
        config = load_config(options.config, **flags)
        command = getattr(import_module(f"tunehound.client.cli.{module}"), function)
        return int(command(options, config, output) or Status.DONE)
    except TunehoundError as error:
        return output.error(error)
    except OSError as error:
        if error.filename is None:
            raise
        return output.error(TunehoundError(Code.UNREADABLE, error.strerror or ""), error.filename)
