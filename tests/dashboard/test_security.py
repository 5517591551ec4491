import pytest
from django.template.loader import render_to_string
from django.test import Client


@pytest.mark.parametrize("path", ["/sign-in", "/nowhere"])
def test_pages_carry_a_strict_policy(client, db, path):
    policy = client.get(path).headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_error_pages_are_styled(signed_in):
    pages = [
        signed_in.get("/p/none/").text,
        Client(enforce_csrf_checks=True).post("/sign-in").text,
        render_to_string("403.html"),
        render_to_string("500.html"),
    ]
    assert all("css/base.css" in page for page in pages)
