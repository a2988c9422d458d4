"""A raw socket to the daemon, for saying things that the Python client never would."""

import msgpack
import zmq

from rig import PATIENCE


class Plain:
    def __init__(self, endpoint, **options):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        for name, value in {"linger": 0, "rcvtimeo": PATIENCE * 1000, **options}.items():
            setattr(self.socket, name, value)
        self.socket.connect(endpoint)

    def send(self, kind, request_id=1, data=None, **fields):
        header = msgpack.packb({"v": 1, "id": request_id, "type": kind, **fields})
        self.socket.send_multipart([header] if data is None else [header, data])

    def next(self, *kinds):
        """Return the next reply of one of these types; by default, the next that ends a request."""
        while True:
            reply = msgpack.unpackb(self.socket.recv_multipart()[0])
            if reply["type"] in (kinds or ("done", "error")):
                return reply

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
