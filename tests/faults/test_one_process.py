"""`cachewatch serve` on SQLite."""

from tests.processes import wait_for


def test_killing_the_server_under_load_or_starting_a_second_changes_no_figure(on_sqlite, prepared, clean_results):
    sender = prepared.sender(on_sqlite)

    def kill_and_restart():
        sender.server.kill()
        sender.server = on_sqlite.serve()

    def start_a_second():
        second = on_sqlite.run("serve", "--port", "0", check=False)
        assert second.returncode == 1 and "Another `cachewatch serve` is running" in second.stderr

    sender.send(0.3, midway=start_a_second)
    sender.send(0.6, midway=kill_and_restart)
    sender.send_the_rest()
    assert sender.results() == clean_results


def test_a_full_disk_turns_senders_away_until_it_is_freed(disk, on_sqlite, prepared, clean_results):
    sender = prepared.sender(on_sqlite)
    server = sender.server

    def fill_and_free():
        disk.fill(server.process)
        wait_for(lambda: not sender.offer())
        assert server.request("/api/v1/summary", key=sender.read_key).status in (200, 503)
        disk.free(server.process)

    sender.send(0.8, midway=fill_and_free)
    sender.send_the_rest()
    assert sender.results() == clean_results
