"""The model's tags, which users know as a song's *sounds*, and the words that ask for them."""

import re
from difflib import get_close_matches

from tunehound.index.errors import Code, TunehoundError

SOUNDS = (  # in the order of the network's outputs
    *("rock", "pop", "alternative", "indie", "electronic", "female vocalists", "dance", "00s"),
    *("alternative rock", "jazz", "beautiful", "metal", "chillout", "male vocalists"),
    *("classic rock", "soul", "indie rock", "mellow", "electronica", "80s", "folk", "90s", "chill"),
    *("instrumental", "punk", "oldies", "blues", "hard rock", "ambient", "acoustic"),
    *("experimental", "female vocalist", "guitar", "hip-hop", "70s", "party", "country"),
    *("easy listening", "sexy", "catchy", "funk", "electro", "heavy metal", "progressive rock"),
    *("60s", "rnb", "indie pop", "sad", "house", "happy"),
)
_PHRASES = {sound.replace("-", " "): sound for sound in SOUNDS} | {
    **dict.fromkeys(("female", "female vocal", "female vocals"), "female vocalists"),
    **dict.fromkeys(("male", "male vocal", "male vocals", "male vocalist"), "male vocalists"),
    **dict.fromkeys(("hiphop", "rap"), "hip-hop"),
    "r&b": "rnb",
}


def sounds_in(text: str) -> list[str]:
    """Read words such as "chill hard rock" as sounds. Two words that make one are taken so."""
    words, sounds = re.findall(r"[\w&]+", text.casefold()), list[str]()
    while words or not sounds:
        length = 2 if " ".join(words[:2]) in _PHRASES else 1
        phrase, words = " ".join(words[:length]), words[length:]
        if phrase not in _PHRASES:
            close = get_close_matches(phrase, SOUNDS, n=1, cutoff=0.8)
            hint = f"did you mean {close[0]}?" if close else f"it knows {', '.join(sorted(SOUNDS))}"
            message = f"the model knows no sound `{phrase or text}`; {hint}"
            raise TunehoundError(Code.BAD_USAGE, message)
        sounds.append(_PHRASES[phrase])
    return list(dict.fromkeys(sounds))


def no_model() -> TunehoundError:
    message = "asking by sound needs the pretrained model: run `tunehound model add`"
    return TunehoundError(Code.NO_MODEL, message)
