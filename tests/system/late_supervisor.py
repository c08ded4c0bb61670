"""Stands in for the supervisor beside it, and holds back its reports, so that several reach clrig at once."""

import contextlib
import socket
import subprocess
import sys
import threading
import time

clrig = socket.socket(fileno=0)
supervisor, its_end = socket.socketpair()
with its_end:
    process = subprocess.Popen([sys.argv[0] + ".real", *sys.argv[1:]], stdin=its_end)


def relay(source, sink, delay):
    with contextlib.suppress(OSError):
        while source.recv(1, socket.MSG_PEEK):
            time.sleep(delay)
            sink.sendall(source.recv(1 << 20))
    sink.shutdown(socket.SHUT_WR)


threading.Thread(target=relay, args=(clrig, supervisor, 0), daemon=True).start()
relay(supervisor, clrig, 0.1)
process.wait()
