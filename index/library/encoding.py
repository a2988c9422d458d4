"""The encoding of text that declares none: a CUE sheet, or the INFO list of a WAV file."""

import chardet

# Rippers write Unicode, or the code page of their Windows.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp874", "cp932", "gb18030", "cp949", "big5"),
    *(f"cp{number}" for number in range(1250, 1259)),
)


def guess_encoding(content: bytes) -> str:
    # A sheet's commands would outvote the few words that show the language.
    words = b" ".join(word.strip(b'"') for word in content.split() if not word.isascii())
    return chardet.detect(words or content, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
