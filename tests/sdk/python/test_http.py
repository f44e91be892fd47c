"""The client's requests and redirects, with a list of replies in the place of the host."""

import pytest
from cordon import http
from cordon._exchange import Reply

OK = Reply(200, [("vary", b"a"), ("vary", b"b")], b'{"a": 1}')


def redirect(status, location):
    return Reply(status, [("location", location.encode())], b"")


@pytest.fixture
def serve(monkeypatch):
    def start(*replies):
        sent = []
        monkeypatch.setattr(http, "send", lambda request: sent.append(request) or replies[len(sent) - 1])
        return sent

    return start


def test_options(serve):
    sent = serve(OK)
    response = http.post("https://a.test/?x=1", params={"q": ["a b", 2], "none": None}, json=[1])
    assert (sent[0].url, sent[0].body) == ("https://a.test/?x=1&q=a+b&q=2", b"[1]")
    assert sent[0].headers == [("content-type", b"application/json")]
    assert (response.raise_for_status().json(), response.headers) == ({"a": 1}, {"vary": "a, b"})
    with pytest.raises(TypeError, match="no option `data`"):
        http.post("https://a.test", data="x")


@pytest.mark.parametrize(
    ("status", "method", "then"),
    [(302, "POST", ("GET", None)), (302, "PUT", ("PUT", b"x")), (303, "PUT", ("GET", None))]
    + [(307, "POST", ("POST", b"x"))],
)
def test_a_redirect_may_change_the_method(serve, status, method, then):
    sent = serve(redirect(status, "c"), OK)
    assert http.request(method, "https://a.test/a/b", body="x").url == "https://a.test/a/c"
    assert (sent[1].method, sent[1].body) == then


def test_a_body_that_a_redirect_drops_takes_its_type_along(serve):
    sent = serve(redirect(303, "/b"), OK)
    http.post("https://a.test", json=[1], headers={"Accept": "z"})
    assert sent[1].headers == [("accept", b"z")]


def test_credentials_stay_with_their_origin(serve):
    sent = serve(redirect(302, "/b"), redirect(302, "//b.test/"), OK)
    http.get("https://a.test", headers={"Authorization": "x", "Cookie": "y", "Accept": "z"})
    assert [len(request.headers) for request in sent] == [3, 3, 1]


def test_redirects_end(serve):
    serve(*[redirect(302, "/")] * 11)
    with pytest.raises(ConnectionError, match="more than 10 redirects"):
        http.get("https://a.test")
