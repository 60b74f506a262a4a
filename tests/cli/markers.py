"""Marker values go through every path, and are then looked for in all that elek wrote."""

import hashlib
import hmac
import itertools
import re
from contextlib import closing

import pyarrow.parquet as pq
import zstandard
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from project import col, key

SECRET = "a-secret-of-some-length"
PROTECT = {"secret": SECRET, "hash": ["email"], "drop": ["ssn"]}
MODELS = {"m": {"from": "t", "steps": [{"derive": {"loud": "upper(email)"}}]}}
HEADER = "k,ssn,email,n"
SEALED = b"elek-sealed-1:"


def hashed(text):
    return hmac.new(SECRET.encode(), text.encode(), hashlib.sha256).hexdigest()


def people(p, maximum=9, n="integer"):
    email = col("email", options={"format": "email"})
    p.contract(
        key(), col("ssn"), email, col("n", n, options={"maximum": maximum} if n == "integer" else None)
    )


def unsealed(cell):
    if not cell.startswith(SEALED):
        return cell
    sealer = AESSIV(HKDF(hashes.SHA256(), 64, None, b"elek seal").derive(SECRET.encode()))
    return sealer.decrypt(cell.removeprefix(SEALED), None)


def cells_of_the_store(p):
    """With the key log unpacked."""
    tables = [
        name
        for name in p.db.tables()
        if name.isidentifier() and not re.search("_by_|sqlite|unverified", name)
    ]
    with closing(p.db.connect()) as store:
        if p.db.kind == "postgres":
            store.execute("SET search_path = public, _elek")
        for table in tables:
            for cell in itertools.chain(*store.execute(f"SELECT * FROM {table}").fetchall()):
                cell = cell if isinstance(cell, bytes) else str(cell).encode()
                yield zstandard.decompress(cell) if cell.startswith(zstandard.FRAME_HEADER) else cell


def written(p, opens_seals=False):
    """Each cell of the store, and each file but the source's and DuckDB's, unpacked and in lower case."""
    found = [unsealed(cell) if opens_seals else cell for cell in cells_of_the_store(p)]
    for path in p.folder.rglob("*"):
        is_a_source = path.parent.name == "in" or path.suffix == ".yaml" or path.name == "script.json"
        if path.is_file() and not is_a_source and "duckdb" not in path.name:
            found.append(path.read_bytes())
            if path.suffix == ".parquet":
                found.append(str(pq.read_table(path).to_pylist()).encode())
    return b"\n".join(found).lower()


def kept(p):
    return written(p, opens_seals=True)


def forget(p, value="gone@marker.org", *words, column="email", **options):
    return p.elek("forget", "t", "--where", f"{column}={value}", "--why", "asked", *words, **options)
