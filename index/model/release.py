"""The one release of the model that Tunehound takes. The client loads this, so it stays light."""

NAME = "musicnn"
REQUIREMENT = "musicnn==0.1.0"
WHEEL = "musicnn-0.1.0-py3-none-any.whl"
SHA256 = "f38a4890c648c1ddbb141c5d96d2b0a8cfcd36746002d896989f7b88beb65cfa"
BYTES = 29_292_476
WEIGHTS_FILE = "musicnn.npz"  # in the store's folder

WRONG_FILE = f"it is not the authors' {WHEEL}, or is damaged: its SHA-256 must be {SHA256}"
