"""Prints each datagram that comes to the Unix socket at the given path, as a service manager would get it."""
import socket
import sys

listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1])
while True:
    print(listener.recv(4096).decode())
