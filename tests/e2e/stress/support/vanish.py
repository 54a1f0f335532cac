"""vanish.py PORT REQUEST sends a request on loopback. When stdin has a line, it drops every packet of that connection,
as a machine does that has lost power: the peer gets no FIN, no reset and no acknowledgement."""
import ctypes
import socket
import struct
import sys

SO_ATTACH_FILTER = 26
BPF_RETURN = 6

connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
connection.sendall(sys.argv[2].encode())
sys.stdin.readline()
keep_nothing = ctypes.create_string_buffer(struct.pack("HBBI", BPF_RETURN, 0, 0, 0))
connection.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(keep_nothing)))
print("vanished", flush=True)
sys.stdin.read()
