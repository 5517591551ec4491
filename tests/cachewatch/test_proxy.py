from ipaddress import ip_network

import pytest

from cachewatch.proxy import behind_proxy


@pytest.mark.parametrize(
    ("trusted", "peer", "hops", "expected"),
    [
        ([], "10.0.0.1", "192.0.2.7", ("https", "10.0.0.1")),
        (["10.0.0.0/8"], "192.0.2.9", "192.0.2.7", ("https", "192.0.2.9")),
        (["10.0.0.0/8"], "10.0.0.1", "192.0.2.1, 192.0.2.7, 10.0.0.2", ("http", "192.0.2.7")),
        (["10.0.0.0/8"], "10.0.0.1", "unknown", ("http", "10.0.0.1")),
    ],
)
def test_only_a_trusted_proxy_is_believed(settings, trusted, peer, hops, expected):
    settings.BASE_URL, settings.TRUSTED_PROXIES = "https://costs.example.com", list(map(ip_network, trusted))
    application = behind_proxy(lambda environ, _: (environ["wsgi.url_scheme"], environ["REMOTE_ADDR"]))
    request = {"REMOTE_ADDR": peer, "HTTP_X_FORWARDED_PROTO": "http", "HTTP_X_FORWARDED_FOR": hops}
    assert application(request, None) == expected
