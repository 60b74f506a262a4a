"""OpenPGP files, made by the real gpg."""

import gzip
import hashlib
import io
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_servers import Sftp, Web
from packing import book_of, zipped
from project import col, key, lines
from servers import eventually

pytestmark = pytest.mark.any_store

ROWS = lines("k,v", "1,10", "2,20").encode()
KEYS = {"pgp_key": "ours.asc"}
SIGNED = KEYS | {"pgp_signer": "sender.pub"}
PASSPHRASE = "hush-hush"
LONG_AGO = "--faked-system-time=20200101T000000!"


class Ring:
    """Has the keys ours, sender, stranger, locked and old, which has expired."""

    def __init__(self, home):
        self.home = home
        # By default, locking and unlocking a key is made to take long.
        Path(home, "gpg-agent.conf").write_text("s2k-count 65536\n")
        self.files = {}
        for name in ("ours", "sender", "stranger", "locked"):
            passphrase = PASSPHRASE if name == "locked" else ""
            self.gpg("--quick-generate-key", f"{name}@example.org", "future-default", passphrase=passphrase)
            self.files[f"{name}.asc"] = self.gpg(
                "-a", "--export-secret-keys", f"{name}@", passphrase=passphrase
            )
            self.files[f"{name}.pub"] = self.gpg("--export", f"{name}@")
        self.gpg(LONG_AGO, "--quick-generate-key", "old@example.org", "ed25519", "sign", "1y")
        self.files["old.pub"] = self.gpg("--export", "old@")

    def gpg(self, *words, content=b"", passphrase=""):
        command = [
            "gpg",
            "--homedir",
            self.home,
            "--batch",
            "--pinentry-mode",
            "loopback",
            "--passphrase",
            passphrase,
        ]
        return subprocess.run([*command, *words], input=content, check=True, capture_output=True).stdout

    def encrypt(self, content=ROWS, *words, to="ours", by=()):
        signing = ["-s", *(f"--local-user={name}@" for name in by)] if by else []
        return self.gpg("-e", "-r", f"{to}@", *signing, *words, content=content)


@pytest.fixture(scope="session")
def ring():
    with tempfile.TemporaryDirectory() as home:
        try:
            yield Ring(home)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=True)


@pytest.fixture(autouse=True)
def project(p, ring):
    for name, content in ring.files.items():
        p.write(name, content)
    p.contract(key(), col("v", "integer"))
    p.pipeline(source=KEYS)


def parquet():
    out = io.BytesIO()
    pq.write_table(pa.table({"k": [1, 2], "v": [10, 20]}), out)
    return out.getvalue()


def changed(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


def test_any_format_may_lie_inside(p, ring):
    files = {
        "a.csv.pgp": ring.encrypt(),
        "b.csv.asc": ring.encrypt(ROWS, "--armor", by=["stranger"]),
        "c.CSV.gz.GPG": ring.encrypt(gzip.compress(ROWS), "--throw-keyids"),
        "d.zip.pgp": ring.encrypt(zipped({"x.csv": ROWS})),
        "e.zip": zipped({"x.csv.pgp": ring.encrypt()}),
        "f.xlsx.pgp": ring.encrypt(book_of({"s": [["k", "v"], [1, 10], [2, 20]]})),
        "g.pgp": ring.encrypt(parquet(), "-r", "stranger@"),
    }
    for name, content in files.items():
        p.write(f"in/{name}", content)
    assert p.run().counts == {"loaded": 2, "duplicate": 12}
    assert p.rows("k, v") == [(1, 10), (2, 20)]


def test_content_that_is_encrypted_again_is_not_new(p, ring):
    p.contract(col("k", "integer"), col("v", "integer"))
    p.load(ring.encrypt(), "a.csv.pgp")
    assert p.load(ring.encrypt(ROWS, "--armor"), "a.csv.pgp").batches == {"unchanged": 1}
    assert "[copy]" in p.load(ring.encrypt(), "b.csv.pgp", exit=1).hold["message"]
    assert len(p.rows("k")) == 2


def without_integrity_check(ring):
    """Newer versions of gpg write no such message, so a sound one is given the old packet's tag."""
    message = ring.gpg("-c", "-z0", "--rfc4880", content=ROWS, passphrase=PASSPHRASE)
    at = 2 + message[1]
    assert message[at] == 0xD2
    return message[:at] + bytes([0xC9, message[at + 1] - 1]) + message[at + 3 :]


def with_a_bad_signature(ring):
    signed = ring.gpg("-s", "-z0", "-u", "sender@", content=ROWS).replace(b"2,20", b"2,99")
    return ring.encrypt(signed, "--no-literal", "-z0")


HELD = {
    "pgp_key to the file": ({}, lambda ring: ring.encrypt()),
    "pgp_key to the file of": ({"members": "*"}, lambda ring: ring.encrypt(ROWS, "--armor")),
    "pgp_key does not open": (KEYS, lambda ring: ring.encrypt(to="stranger")),
    "pgp_passphrase does not open": (KEYS, lambda ring: ring.gpg("-c", content=ROWS, passphrase="word")),
    "changed": (KEYS, lambda ring: changed(ring.encrypt(ROWS, "-z0"), -25)),
    "cut short": (KEYS, lambda ring: ring.encrypt(ROWS * 9000, "-z0")[:-30]),
    "corrupt": (KEYS, lambda ring: ring.encrypt() * 2),
    "no integrity protection": ({"pgp_passphrase": PASSPHRASE}, without_integrity_check),
    "no OpenPGP message": (KEYS, lambda _: ROWS),
    "not encrypted": (KEYS, lambda ring: ring.gpg("--store", content=ROWS)),
    "inside another": (KEYS, lambda ring: ring.encrypt(ring.encrypt())),
    "no signature": (SIGNED, lambda ring: ring.encrypt()),
    "not in pgp_signer": (SIGNED, lambda ring: ring.encrypt(by=["stranger"])),
    "which is not in pgp_signer": (SIGNED, lambda ring: ring.encrypt(by=["ours"])),
    "signature is bad": (SIGNED, with_a_bad_signature),
    "expired": ({"pgp_signer": "old.pub"}, lambda ring: ring.gpg(LONG_AGO, "-s", "-u", "old@", content=ROWS)),
}


@pytest.mark.parametrize("words", HELD)
def test_a_faulty_message_is_held_until_a_sound_one_comes(p, ring, words):
    source, make = HELD[words]
    p.pipeline(source=source)
    assert words in p.load(make(ring), "a.csv.pgp", exit=1).hold["message"]
    p.elek("release", "a.csv.pgp", "--why", "trying", exit=(1, 2))
    assert p.rows("k") == []
    p.pipeline(source=SIGNED)
    assert p.load(ring.encrypt(by=["sender", "stranger"]), "a.csv.pgp").counts == {"loaded": 2}


def test_a_small_message_cannot_fill_the_disk(p, ring):
    assert (
        "limit"
        in p.load(ring.encrypt(bytes(270 << 20), "--compress-algo", "zlib", "-z6"), "a.pgp", exit=1).hold[
            "message"
        ]
    )


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"pgp_key": "locked.asc"}, "locked with a passphrase"),
        ({"pgp_key": "locked.asc", "pgp_passphrase": "hush-wrong"}, "does not unlock"),
        ({"pgp_key": "locked.pub"}, "no private key"),
        ({"pgp_key": "nowhere.asc"}, "cannot open"),
        (KEYS | {"pgp_signer": "elek.yaml"}, "no public key"),
        (KEYS | {"pgp_signer": None}, "names no key"),
    ],
)
def test_a_wrong_setup_is_exit_2(p, ring, source, words):
    p.pipeline(source=source)
    result = p.load(ring.encrypt(to="locked"), "a.csv.pgp", exit=2)
    assert words in result.json["error"]["message"] and "hush" not in result.stdout + result.stderr


def test_a_missing_gpg_is_exit_2(p, ring):
    p.env["PATH"] = str(p.folder)
    assert "install GnuPG" in p.load(ring.encrypt(), "a.csv.pgp", exit=2).json["error"]["hint"]


def test_a_passphrase_or_a_signature_alone_will_do(p, ring):
    p.pipeline("in/a*", {"pgp_passphrase": PASSPHRASE})
    assert p.load(ring.gpg("-c", content=ROWS, passphrase=PASSPHRASE), "a.csv.gpg").counts == {"loaded": 2}
    p.pipeline("in/b*", {"pgp_signer": ["stranger.pub", "sender.pub"]})
    signed = ring.gpg("--clearsign", "-u", "sender@", content=b"k,v\n3,30\n")
    assert p.load(signed, "b.csv.asc").counts == {"loaded": 1}


def spy_on_gpg(p):
    """Gives the file that gets the arguments of each run of gpg."""
    script = f'#!/bin/sh\necho "$@" >> {p.folder}/calls\nexec {shutil.which("gpg")} "$@"\n'
    p.write("bin/gpg", script).chmod(0o755)
    p.env["PATH"] = f"{p.folder}/bin:{os.environ['PATH']}"
    return p.folder / "calls"


def is_cleaned_up(calls):
    home = calls.read_text().split("--homedir ")[1].split()[0]
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if home.encode() in command.read_bytes():
                return False
    return not Path(home).exists()


def test_secrets_and_the_users_keyring_are_left_alone(p, ring):
    calls = spy_on_gpg(p)
    p.env |= {
        "WORD": PASSPHRASE,
        "KEY": ring.files["locked.asc"].decode(),
        "GNUPGHOME": str(p.folder / "own"),
    }
    p.pipeline(source={"pgp_key": ["ours.asc", "${KEY}"], "pgp_passphrase": "${WORD}"})
    result = p.load(ring.encrypt(to="locked"), "a.csv.pgp")
    assert result.counts == {"loaded": 2}
    assert PASSPHRASE not in calls.read_text() + result.stdout + result.stderr
    assert not (p.folder / "own").exists()
    eventually(lambda: is_cleaned_up(calls))


def test_no_disk_has_plain_text_and_a_kill_leaves_nothing(p, ring, validator):
    p.contract(key(), col("v"))
    rows = lines("k,v", *(f"{n},{'TELLTALE' * 500}" for n in range(3000))).encode()
    p.write("in/a.zip.pgp", ring.encrypt(zipped({"a.csv": rows}, 0), "-z0"))
    p.pipeline(source=KEYS, validator={"url": validator.url})
    calls = spy_on_gpg(p)
    p.env["TMPDIR"] = str(p.write("tmp/x", "").parent)
    temporary, answer = {}, validator.answer

    def look_and_kill(body):
        if body["rows"][-1]["k"] == 2999:
            for link in Path(f"/proc/{running.pid}/fd").iterdir():
                if link.is_file() and os.readlink(link).startswith(p.env["TMPDIR"]):
                    temporary[os.readlink(link)] = link.read_bytes()
            running.kill()
        return answer(body)

    validator.answer = look_and_kill
    running = p.start("run", "--memory", "64MB")
    running.communicate(timeout=60)
    assert len(temporary) >= 3  # the archive, its member, and what is spilt of its rows
    assert all(content and b"TELLTALE" not in content for content in temporary.values())
    eventually(lambda: is_cleaned_up(calls))


def test_a_manifest_may_have_either_hash(p, ring):
    p.pipeline("in/*.pgp", KEYS | {"manifest": "{file}.json"})
    message = ring.encrypt()
    for name, hashed, exit in ("a", message, 0), ("b", ROWS, 0), ("c", b"other", 1):
        manifest = f'{{"rows": 2, "sha256": "{hashlib.sha256(hashed).hexdigest()}"}}'.encode()
        p.write(f"in/{name}.pgp.json", ring.encrypt(manifest) if name == "b" else manifest)
        p.load(message, f"{name}.pgp", exit=exit)
    assert p.elek("release", "c.pgp", "--why", "it is sound").counts == {"duplicate": 2}


def test_a_file_that_is_named_like_a_manifest_needs_its_signature_too(p):
    p.pipeline("in/?.json", SIGNED | {"manifest": "{file}.json"})
    p.write("in/a.json.json", {"rows": 1})
    assert "no OpenPGP message" in p.load('{"k": 1}', "a.json", exit=1).hold["message"]


def test_a_backfill_decrypts_again(p, ring):
    p.contract(key())
    p.load(ring.encrypt(), "a.csv.pgp")
    p.contract(key(), col("v", "integer"))
    p.elek("migrate", "--backfill")
    assert p.rows("k, v") == [(1, 10), (2, 20)]


def test_servers(p, ring):
    os.utime(p.write("out/a.zip.pgp", ring.encrypt(zipped({"a.csv": ROWS}))), (1e9, 1e9))
    web, sftp = Web(p.folder / "out"), Sftp(p.folder / "out")
    try:
        p.pipeline(f"{web.url}/a.zip.pgp?at=1", KEYS)
        assert p.run().counts == {"loaded": 2}
        p.pipeline(f"{sftp.url}/*.pgp", KEYS | {"known_hosts": "out/.known_hosts", "password": sftp.password})
        os.utime(p.write("out/a.zip.pgp", ring.encrypt(zipped({"a.csv": "k,v\n3,30\n"}))), (2e8, 2e8))
        assert p.run().counts == {"loaded": 1}
        assert (p.run().counts, sftp.downloads) == ({}, ["a.zip.pgp"])
    finally:
        web.stop()
        sftp.stop()


def test_check_and_init(p, ring):
    flags = ["--pgp-key", "locked.asc", "--pgp-passphrase", PASSPHRASE, "--pgp-signer", "sender.pub"]
    message = ring.encrypt(to="locked", by=["sender"])
    assert p.check(message, *flags, name="sales_2026-07-01.csv.pgp").counts == {"loaded": 2}
    assert (
        "pgp_key"
        in p.elek("init", "sales_2026-07-01.csv.pgp", "-f", "new/elek.yaml", exit=2).json["error"]["hint"]
    )
    p.elek("init", "sales_2026-07-01.csv.pgp", "-f", "new/elek.yaml", *flags)
    assert PASSPHRASE not in (p.folder / "new/elek.yaml").read_text()
    p.env["PGP_PASSPHRASE"] = PASSPHRASE
    assert p.run("-f", "new/elek.yaml").counts_of("sales") == {"loaded": 2}
