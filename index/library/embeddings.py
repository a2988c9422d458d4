"""The pretrained model in a store: its weights, and its descriptions of the sounds.

The weights are a plain file beside the database, as the user can always add them again.
"""

import json
import logging
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.database import Database
from tunehound.index.model import release
from tunehound.index.model.description import WIDTH, Description
from tunehound.index.model.weights import unpack
from tunehound.index.profile.profiler import BLANK_PROFILE
from tunehound.index.song import SoundId

log = logging.getLogger(__name__)

IS_WHOLE = f"typeof(vector) = 'blob' AND length(vector) = {2 * WIDTH}"
"""A condition in SQL. A description that fails it counts as absent, and so is made again."""


class Embeddings:
    """Any thread may read. The methods that write belong to the store's one writer."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._file = database, folder / release.WEIGHTS_FILE

    @cached_property
    def weights(self) -> bytes:
        """Empty if the model has not been added, or is damaged."""
        try:
            unpack(weights := self._file.read_bytes())
        except FileNotFoundError:
            return b""
        except (OSError, BadZipFile, ValueError, EOFError) as error:
            log.warning("the model is unusable (%s); run `tunehound model add` again", error)
            return b""
        return weights

    def vectors(self, sounds: Sequence[int]) -> bytes:
        """Return the descriptor and then the description's vector of each sound, all joined."""
        query = (
            "SELECT descriptor, vector FROM json_each(?) LEFT JOIN sounds ON sounds.id = value"
            " LEFT JOIN embeddings ON sound = sounds.id"
        )
        blanks = BLANK_PROFILE.descriptor, bytes(2 * WIDTH)
        return b"".join(
            part if isinstance(part, bytes) and len(part) == len(blank) else blank
            for row in self._database.read(query, json.dumps(sounds))
            for part, blank in zip(row, blanks, strict=True)
        )

    def add_model(self, weights: bytes) -> None:
        draft = self._file.with_suffix(".new")
        try:
            with draft.open("wb") as file:
                file.write(weights)
                file.flush()
                os.fsync(file)
            draft.replace(self._file)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise TunehoundError(Code.STORE, f"cannot write {draft}: {error.strerror}") from None
        self.weights = weights

    def remove_model(self) -> None:
        with self._database.transaction():
            self._database.write("DELETE FROM embeddings")
        self.weights = b""
        self._file.unlink(missing_ok=True)

    def put(self, sound: SoundId, description: Description | None) -> None:
        """Inside a transaction. The sound, or the model, may have gone while a worker was at it."""
        if description and self.weights:
            query = "REPLACE INTO embeddings SELECT id, ?, ?, ? FROM sounds WHERE id = ?"
            self._database.write(query, release.REQUIREMENT, *description, sound)
