import socket

from cachewatch.gunicorn_worker import see_off


def test_a_client_that_never_hangs_up_gets_its_answer_and_leaves_nothing_to_wait_for():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as client:
        with listener.accept()[0] as served:
            served.sendall(b"answer")
            see_off(served)
            served.setblocking(False)
            assert served.recv(1) == b""
        assert client.makefile("rb").read() == b"answer"
