"""Files on a web or SFTP server."""

import base64
import gzip
import hmac
import io
import itertools
import json
import os
import subprocess
import threading
import time
import zipfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from file_servers import Sftp, Web
from project import col, key, lines

pytestmark = pytest.mark.any_store

ROWS = lines("k,v", "1,10", "2,20")


@pytest.fixture
def web(p):
    p.contract(key(), col("v", "integer"))
    server = Web(p.folder / "out")
    p.pipeline(f"{server.url}/a.csv", on_change="update")
    yield server
    server.stop()


@pytest.fixture
def sftp(p):
    p.contract(key(), col("v", "integer"))
    (p.folder / "out").mkdir()
    server = Sftp(p.folder / "out")
    p.env["HOME"] = str(p.folder)
    read_from(p, server)
    yield server
    server.stop()


def read_from(p, server, pattern="*.csv", login=None, **settings):
    login = {"password": server.password} if login is None else login
    p.pipeline(f"{server.url}/{pattern}", {"known_hosts": "out/.known_hosts", **login}, **settings)


def upload(p, name, content):
    """As if it had ended two days ago."""
    os.utime(p.write(f"out/{name}", content), (time.time() - 2 * 86400,) * 2)


def names(p):
    return p.column("SELECT batch FROM elek_batches ORDER BY id")


def test_an_address_is_downloaded_only_when_it_has_changed(p, web):
    upload(p, "a.csv", ROWS)
    assert p.run().counts == {"loaded": 2}
    assert p.run().counts == {}
    upload(p, "a.csv", lines("k,v", "1,11", "2,20"))
    assert p.run().counts == {"updated": 1, "duplicate": 1}
    assert web.statuses == [200, 304, 200]


def test_an_address_with_a_date_is_read_from_since_on(p, web):
    days = [(datetime.now(UTC) - timedelta(days=back)).strftime("%Y%m%d") for back in (4, 3, 2, 1)]
    for number in 0, 1, 3:
        upload(p, f"{days[number]}.csv", lines("k,v", f"{number},1"))
    p.pipeline(f"{web.url}/{{date}}.csv", {"since": days[1]})
    p.run()
    assert p.rows("k") == [(1,), (3,)]
    upload(p, f"{days[2]}.csv", lines("k,v", "2,1"))
    assert p.run().counts == {"loaded": 1}


@pytest.mark.parametrize(
    "answer",
    [
        lambda request: request.answer(200, ROWS[:-3].encode(), length=len(ROWS)),
        lambda request: request.answer(200, gzip.compress(ROWS.encode())[:-9], Content_Encoding="gzip"),
        lambda request: request.answer(503),
        lambda request: request.answer(429, Retry_After=3600),
    ],
)
def test_an_outage_loads_nothing_and_the_next_run_all(p, web, answer):
    upload(p, "a.csv", ROWS)
    web.instead = [answer]
    p.run(exit=3)
    assert len(web.requests) == 1
    assert p.run().counts == {"loaded": 2}


def test_a_short_retry_after_is_waited_for(p, web):
    upload(p, "a.csv", ROWS)
    times = []
    web.instead = [
        lambda request: (times.append(time.monotonic()), request.answer(429, Retry_After=1)),
        lambda request: (times.append(time.monotonic()), request.answer(200, ROWS.encode())),
    ]
    assert p.run().counts == {"loaded": 2}
    assert times[1] - times[0] >= 1


def test_a_login_page_is_held_until_the_file_comes(p, web):
    upload(p, "a.csv", ROWS)
    web.instead = [lambda request: request.answer(200, b"<html>k,v\n1,2\n", Content_Type="text/html")]
    assert "web page" in p.run(exit=1).hold["message"]
    assert p.run().counts == {"loaded": 2}


def test_a_refusal_is_a_fault_of_the_settings(p, web):
    web.instead = [lambda request: request.answer(401)]
    assert "headers" in p.run(exit=2).json["error"]["hint"]


def test_credentials_stay_with_their_host_and_out_of_names(p, web):
    upload(p, "a.csv", ROWS)
    elsewhere = Web(p.folder / "out")
    web.instead = [lambda request: request.answer(302, Location=f"{elsewhere.url}/a.csv")]
    address = web.url.replace("://", "://ann:hunter2@") + "/a.csv?shop=7&token=swordfish"
    p.pipeline(address, {"headers": {"X-Api-Key": "marzipan"}})
    result = p.run()
    elsewhere.stop()
    first, second = web.requests[0].headers, elsewhere.requests[0].headers
    assert first["X-Api-Key"] == "marzipan" and first["Authorization"]
    assert not second["X-Api-Key"] and not second["Authorization"]
    assert names(p) == [f"{web.url}/a.csv?shop=7"]
    said = result.stdout + result.stderr + p.status().stdout
    assert not any(secret in said for secret in ("hunter2", "swordfish", "marzipan"))


def test_a_certificate_must_be_trusted(p, web):
    upload(p, "a.csv", ROWS)
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1 -keyout -"
    )
    certificate = p.write("server.pem", subprocess.run(make.split(), capture_output=True, check=True).stdout)
    secure = Web(p.folder / "out", certificate)
    p.pipeline(f"{secure.url}/a.csv")
    assert "certificate" in p.run(exit=2).stderr
    p.env["SSL_CERT_FILE"] = str(certificate)
    secure.instead = [lambda request: request.answer(302, Location=f"{web.url}/a.csv")]
    assert "less safe" in p.run(exit=2).stderr
    assert p.run().counts == {"loaded": 2}
    secure.stop()


@pytest.mark.parametrize("kind", ["web", "sftp"])
def test_a_manifest_lies_beside_its_file(p, kind, request):
    server = request.getfixturevalue(kind)
    upload(p, "a.csv", ROWS)
    upload(p, "a.csv.json", {"rows": 3})
    if kind == "web":
        p.pipeline(f"{server.url}/a.csv", {"manifest": "{file}.json"})
    else:
        read_from(p, server, login={"password": server.password, "manifest": "{file}.json"})
    assert p.run(exit=1).counts == {"halted": 2, "lost": 1}
    upload(p, "a.csv", ROWS + "3,30\n")
    assert p.run().counts["loaded"] == 3


@pytest.mark.parametrize("kind", ["web", "sftp"])
def test_undo_and_release(p, kind, request):
    request.getfixturevalue(kind)
    upload(p, "a.csv", ROWS)
    p.run()
    p.elek("undo", "a.csv", "--why", "wrong")
    p.run(exit=(0, 1))
    assert p.rows("k") == []
    p.elek("release", "a.csv", "--why", "right after all")
    assert p.rows("k") == [(1,), (2,)]


@pytest.mark.parametrize("kind", ["web", "sftp"])
def test_check_and_init_take_an_address(p, kind, request):
    server = request.getfixturevalue(kind)
    upload(p, "a.csv", ROWS)
    p.env["PARTNER_PASSWORD"] = Sftp.password
    login = (
        ["--known-hosts", "out/.known_hosts", "--password", "${PARTNER_PASSWORD}"] if kind == "sftp" else []
    )
    assert p.elek("check", "t.odcs.yaml", f"{server.url}/a.csv", *login).counts == {"loaded": 2}
    p.elek("init", f"{server.url}/a.csv", "-f", "new/elek.yaml", *login)
    assert Sftp.password not in (p.folder / "new/elek.yaml").read_text()
    assert p.run("-f", "new/elek.yaml").counts == {"loaded": 2}


def test_sftp_lists_folders_and_fetches_each_file_once(p, sftp):
    for number, name in enumerate(["a #1.csv", "deep er/b%20.csv", "c.csv.part", "d.csv/e.txt"]):
        upload(p, name, lines("k,v", f"{number},1"))
    read_from(p, sftp, "**/*.csv")
    assert p.run().counts == {"loaded": 2}
    assert p.run().counts == {}
    assert sftp.downloads == ["a #1.csv", "deep er/b%20.csv"]
    assert names(p)[0] == sftp.url.replace("partner@", "") + "/a #1.csv"


@pytest.mark.stores("sqlite", "duckdb")
def test_sftp_with_a_key(p, sftp):
    """The sanitizers see libssh2 overrun a buffer here, if DuckDB's libraries start curl before elek does."""
    upload(p, "a.csv", ROWS)
    p.write("key", sftp.client_key.export_private_key("pkcs1-pem", "phrase"))
    read_from(p, sftp, login={"ssh_key": "key", "ssh_passphrase": "wrong"})
    assert "refuses the login" in p.run(exit=2).stderr
    read_from(p, sftp, login={"ssh_key": "key", "ssh_passphrase": "phrase"})
    assert p.run().counts == {"loaded": 2}


def test_a_host_key_must_be_known(p, sftp):
    host = sftp.known_hosts.read_text().split()[0]
    sftp.known_hosts.write_text("")
    error = p.run(exit=2).json["error"]
    assert "is unknown" in error["message"] and "ssh-keyscan" in error["hint"]
    other = Sftp(p.folder)
    other.stop()
    sftp.known_hosts.write_text(f"{host} {other.known_hosts.read_text().split(maxsplit=1)[1]}")
    error = p.run(exit=2).json["error"]
    assert "has changed" in error["message"] and "ssh-keygen" in error["hint"]


def test_an_sftp_server_that_is_down_is_an_outage(p, sftp):
    sftp.stop()
    p.run(exit=3)


def test_a_file_that_is_being_uploaded_waits(p, sftp):
    path, has_ended = p.write("out/a.csv", ROWS), threading.Event()

    def go_on():
        while not has_ended.wait(0.1):
            with path.open("a") as file:
                file.write("\n")

    threading.Thread(target=go_on).start()
    try:
        assert p.run().counts == {}
    finally:
        has_ended.set()
    upload(p, "a.csv", ROWS + "3,30\n")
    assert p.run().counts == {"loaded": 3}


def test_settle_goes_by_the_time_on_the_server(p, sftp):
    upload(p, "a.csv", ROWS)
    read_from(p, sftp, login={"password": sftp.password, "settle": "3d"})
    assert p.run().counts == {}
    assert sftp.downloads == []


@pytest.mark.parametrize("skew", [-7200, 7200])
def test_an_upload_waits_though_the_server_s_clock_is_wrong(p, sftp, skew):
    path, is_over = p.write("out/a.csv", "k,v\n"), threading.Event()

    def write_on():
        for k in itertools.count():
            with open(p.folder / "draft", "w") as draft:
                draft.write(path.read_text() + f"{k},1\n")
            os.utime(draft.name, (time.time() + skew,) * 2)
            os.rename(draft.name, path)
            if is_over.wait(0.3):
                return

    writer = threading.Thread(target=write_on)
    writer.start()
    result = p.run()
    is_over.set()
    writer.join()
    assert result.batches == {"waiting": 1}


def test_a_link_that_the_server_cannot_follow_is_announced(p, sftp):
    upload(p, "a.csv", ROWS)
    (p.folder / "out/latest.csv").symlink_to("gone.csv")
    upload(p, "real.dat", lines("k,v", "3,30"))
    (p.folder / "out/link.csv").symlink_to("real.dat")
    loaded = p.run()
    assert loaded.counts == {"loaded": 3} and "latest.csv, a link that points nowhere" in loaded.stderr


def test_a_variable_s_value_stays_out_of_a_batch_s_name(p, web):
    upload(p, "a.csv", ROWS)
    p.env["K"] = "hush"
    p.pipeline(f"{web.url}/a.csv?k=${{K}}&project_key=ALPHA")
    p.run()
    assert "hush" not in names(p)[0] and "project_key=ALPHA" in names(p)[0]


def in_turn(web, *answers):
    """Each is a status, a body and headers."""
    web.instead = [lambda request, a=each: request.answer(a[0], a[1].encode(), **a[2]) for each in answers]


@pytest.mark.parametrize(
    ("name", "first", "headers", "second", "source"),
    [
        ("a.csv", "k,v\n1,1", {"Link": '<b>; rel="prev", <?page=2>; rel="next"'}, "k,v\n2,2\n", {}),
        ("a.json", '[{"k": 1}]', {"Link": "</a.json?page=2>; rel=next"}, '[{"k": 2}]', {}),
        (
            "a.json",
            '{"data": [{"k": 1}], "links": {"next": "?page=2"}}',
            {},
            '{"data": [{"k": 2}]}',
            {"root": "data"},
        ),
    ],
)
def test_pages_are_one_batch(p, web, name, first, headers, second, source):
    p.pipeline(f"{web.url}/{name}", {"headers": {"X-Api-Key": "word"}, **source}, replace="table")
    in_turn(web, (200, first, {"ETag": '"1"', **headers}), (503, "", {}))
    p.run(exit=3)
    for loaded in {"loaded": 2}, {}:
        in_turn(web, (200, first, {"ETag": '"1"', **headers}), (200, second, {}))
        assert p.run().counts == loaded
    assert not web.requests[-2].headers["If-None-Match"]
    assert web.requests[-1].path == f"/{name}?page=2" and web.requests[-1].headers["X-Api-Key"]


@pytest.mark.parametrize(
    "mark",
    [
        '"has_more": true',
        '"meta": {"next_cursor": "x"}',
        '"page": 1, "total_pages": 2',
        '"next": "/a.json"',
        '"total": 2, "offset": 0, "limit": 1',
        '"isLast": false',
        '"offset": "itr9"',
    ],
)
def test_pages_that_cannot_be_followed_are_held(p, web, mark):
    upload(p, "a.json", f'{{"data": [{{"k": 1}}], {mark}}}')
    p.pipeline(f"{web.url}/a.json", {"root": "data"})
    message = p.run(exit=1).hold["message"]
    assert "pages: first" in message and "next_page" in message
    p.pipeline(f"{web.url}/a.json", {"root": "data", "pages": "first"})
    assert p.run().counts == {"loaded": 1}


@pytest.mark.parametrize(
    "mark",
    [
        '"has_more": false, "next_cursor": "x"',
        '"next": null',
        '"page": 2, "total_pages": 2',
        '"next": {"href": null}',
        '"book": {"page_count": 320}',
        '"total": 99',
        '"total": 3, "offset": 2',
    ],
)
def test_a_last_page_is_all(p, web, mark):
    upload(p, "a.json", f'{{"data": [{{"k": 1}}], {mark}}}')
    p.pipeline(f"{web.url}/a.json", {"root": "data"})
    assert p.run().counts == {"loaded": 1}


def test_a_file_that_is_put_back_to_an_earlier_version_is_read(p, web):
    new, old = ({"Last-Modified": f"Wed, {day:02} Jul 2026 10:00:00 GMT"} for day in (8, 1))
    in_turn(web, (200, "k,v\n1,2\n", new), (304, "", new), (304, "", old), (200, "k,v\n1,1\n", old))
    assert [p.run().counts for _ in range(3)] == [{"loaded": 1}, {}, {"updated": 1}]


def read_dates(p, web, back):
    p.pipeline(f"{web.url}/{{date}}.csv", {"since": str(datetime.now(UTC).date() - timedelta(days=back))})


def test_an_expired_token_is_no_missing_date(p, web):
    read_dates(p, web, 9)
    in_turn(web, (200, ROWS, {}), *[(403, "", {})] * 9)
    p.run()
    in_turn(web, *[(403, "", {})] * 9, (200, ROWS, {}))
    p.run()
    in_turn(web, *[(403, "", {})] * 10)
    assert "token" in p.run(exit=2).json["error"]["hint"]


@pytest.mark.parametrize(("status", "exit"), [(400, 0), (202, 3), (503, 3)])
def test_a_date_that_is_not_ready_keeps_no_earlier_one_out(p, web, status, exit):
    read_dates(p, web, 1)
    in_turn(web, (200, ROWS, {}), (status, "", {}))
    p.run(exit=exit)
    assert len(p.rows("k")) == 2


def test_an_old_date_that_is_refused_is_held_until_it_is_discarded(p, web):
    read_dates(p, web, 3)
    answers = [(400, "", {}), (200, ROWS, {}), (404, "", {}), (404, "", {})]
    in_turn(web, *answers)
    batch = p.run(exit=1).hold["batch"]
    p.elek("discard", batch, "--why", "a holiday", exit=(0, 1))
    in_turn(web, *answers)
    p.run()
    assert len(p.rows("k")) == 2


def test_timeout_says_how_long_a_server_may_be_silent(p, web):
    has_ended = threading.Event()
    web.instead = [lambda _: has_ended.wait(60)]
    p.pipeline(f"{web.url}/a.csv", {"timeout": "1s"})
    assert "timeout" in p.run(exit=3).json["error"]["hint"]
    has_ended.set()


def test_a_body_without_end_is_refused(p, web):
    def go_on(request):
        with suppress(ConnectionError):
            request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nk,v\n")
            for _ in range(1000):
                request.wfile.write(b"1,1\n" * 10_000)

    web.instead = [go_on]
    p.pipeline(f"{web.url}/a.csv", {"max_size": "1MB"})
    assert "max_size" in p.run(exit=2).json["error"]["hint"]


@pytest.mark.parametrize("name", ["a.csv", "a.zip"])
def test_a_file_that_is_handed_out_once_outlasts_a_dry_run_and_a_hold(p, sftp, name):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.csv", ROWS)
    upload(p, name, ROWS if name == "a.csv" else packed.getvalue())
    sftp.hands_out_once = True
    read_from(p, sftp, "a.*")
    assert p.run("--dry-run").counts == {"loaded": 2}
    p.contract(key(), col("v", "integer"), col("w", required=True))
    p.run(exit=1)
    p.contract(key(), col("v", "integer"))
    assert p.run().counts == {"loaded": 2}
    assert sftp.downloads == [name] and not list(p.folder.glob(".elek/download-*"))


def test_status_opens_no_file(p, sftp):
    upload(p, "a.csv", ROWS)
    sftp.hands_out_once = True
    assert p.status().batches == {"waiting": 1}
    assert (p.folder / "out/a.csv").exists()


def test_a_hashed_host_key_among_lines_that_libssh2_does_not_know(p, sftp):
    upload(p, "a.csv", ROWS)
    host, key_text = sftp.known_hosts.read_text().split(maxsplit=1)
    salt = os.urandom(20)
    hashed = b"|".join(map(base64.b64encode, (salt, hmac.digest(salt, host.encode(), "sha1")))).decode()
    sftp.known_hosts.write_text(f"@cert-authority * {key_text}nonsense\n|1|{hashed} {key_text}")
    read_from(p, sftp, "~/*.csv")
    assert p.run().counts == {"loaded": 2}


def test_a_later_page_gets_the_key_and_must_say_where_the_next_is(p, web):
    p.pipeline(f"{web.url}/a.json?api_key=word", {"root": "data"})
    first = r'{"data": [{"k": 1}], "links": [{"rel": "next", "href": "?a=1\u0026page=2"}]}'
    in_turn(web, (200, first, {}), (200, '{"data": [{"k": 2}], "has_more": true}', {}))
    assert "has_more" in p.run(exit=1).hold["message"]
    assert web.requests[-1].path == "/a.json?a=1&page=2&api_key=word"


@pytest.mark.parametrize(
    ("path", "mark", "end"),
    [("on.to", '"on": {{"to": "{}"}}', '"on": null, "cursor": "x"'), ("@a.b", '"@a.b": "{}"', '"total": 2')],
)
def test_next_page_names_the_member_that_leads_on(p, web, path, mark, end):
    upload(p, "a.json", f'{{"data": [{{"k": 1}}], {mark.format("b.json")}}}')
    upload(p, "b.json", f'{{"data": [], {mark.format(f"{web.url}/c.json")}}}')
    upload(p, "c.json", f'{{"data": [{{"k": 2}}], {end}}}')
    p.pipeline(f"{web.url}/a.json", {"root": "data", "next_page": path})
    result = p.run()
    assert (result.counts, result.batches) == ({"loaded": 2}, {"committed": 1})
    drafted = p.elek("init", f"{web.url}/a.json", "--next-page", path, "-f", "new/elek.yaml")
    assert drafted.json["trial"][0]["loaded"] == 2


@pytest.mark.parametrize(
    ("mark", "words"),
    [
        ('"on": "http://127.0.0.1:{port}/a.json"', "another host"),
        ('"on": "a.json"', "circle"),
        ('"on": "gone.json"', "status 404"),
        ('"on": 2', '"on" gives no address'),
        ('"on": null, "has_more": true', '"has_more" gives no address'),
        ('"onward": "?page=2"', '"onward" gives no address'),
    ],
)
def test_a_next_page_that_cannot_be_followed_is_held(p, web, mark, words):
    another = Web(p.folder / "out")
    upload(p, "a.json", f'{{"data": [{{"k": 1}}], {mark.format(port=another.server_port)}}}')
    p.pipeline(f"{web.url}/a.json", {"root": "data", "next_page": "on"})
    assert words in p.run(exit=1).hold["message"] and another.requests == []
    another.stop()
    p.pipeline(f"{web.url}/a.json", {"next_page": "on", "pages": "first"})
    p.run(exit=2)


def test_a_link_to_the_next_date_is_no_page(p, web):
    today = datetime.now(UTC).date()
    upload(p, f"{today}.json", {"data": [{"k": 1}], "next": f"/{today + timedelta(days=1)}.json"})
    p.pipeline(f"{web.url}/{{date}}.json", {"root": "data", "since": str(today)})
    assert p.run().counts == {"loaded": 1}


def test_init_finds_the_rows_of_a_paged_answer(p, web):
    upload(p, "a.json", {"data": [{"id": 1}, {"id": 2}], "next": "/b.json"})
    upload(p, "b.json", {"data": [{"id": 3}], "next": None})
    p.elek("init", f"{web.url}/a.json", "-f", "new/elek.yaml")
    assert p.run("-f", "new/elek.yaml").counts == {"loaded": 3}


def test_a_file_that_is_handed_out_once_outlasts_init_and_a_newer_one_of_its_name(p, sftp):
    upload(p, "a.csv", ROWS)
    sftp.hands_out_once = True
    p.env["PARTNER_PASSWORD"] = Sftp.password
    (p.folder / "elek.yaml").unlink()
    p.elek(
        "init", f"{sftp.url}/*.csv", "--known-hosts", "out/.known_hosts", "--password", "${PARTNER_PASSWORD}"
    )
    upload(p, "a.csv", ROWS + "3,30\n")
    read_from(p, sftp)
    first = p.run()
    assert first.counts == {"loaded": 2} and "newer version" in first.stderr
    assert p.run().counts["loaded"] == 1


def test_a_file_that_is_handed_out_once_reaches_each_table_that_reads_it(p, sftp):
    upload(p, "a.csv", ROWS)
    sftp.hands_out_once = True
    document = json.loads((p.folder / "elek.yaml").read_text())
    document["tables"]["u"] = document["tables"]["t"]
    p.write("elek.yaml", document)
    assert p.run().counts_of("u") == {"loaded": 2}
    assert not list(p.folder.glob(".elek/download-*"))


def test_a_file_that_is_hidden_from_listings_once_it_is_read_outlasts_a_dry_run(p, sftp):
    upload(p, "a.csv", ROWS)
    sftp.hides_downloads = True
    p.run("--dry-run")
    assert p.run().counts == {"loaded": 2}
