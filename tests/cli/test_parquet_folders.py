"""What only an export to a plain folder has."""

import pytest
from lakes import Folder
from project import col, key
from test_exports import export

pytestmark = pytest.mark.stores("sqlite")


def test_a_file_that_is_gone_or_cut_short_is_written_anew(p):
    lake = Folder(p)
    export(p, lake)
    p.day(1, "k,v", "1,a")
    for damage in lambda file: file.unlink(), lambda file: file.write_bytes(b""):
        damage(*lake.files())
        p.run()
        assert lake.rows() == [(1, "a")]


def test_one_export_may_not_lie_in_another(p):
    export(p, Folder(p))
    p.pipeline(top={"exports": [{"parquet": "lake"}, {"parquet": "lake/t/more"}]})
    assert "lies in a table's folder" in p.run(exit=2).stderr


def test_bytes_that_are_no_text_stop_it(p):
    export(p, Folder(p), models={"q": {"sql": "SELECT x'ff00' AS c FROM t"}})
    assert "the export of q to lake/ has stopped" in p.day(1, "k,v", "1,a", exit=2).stderr


def test_a_folder_that_is_swapped_keeps_its_mode_and_other_people_s_files(p):
    p.contract(key(), col("v"))
    p.pipeline(top={"exports": [{"parquet": "lake/"}]}, on_change="update")
    p.day(1, "k,v", "1,a")
    folder = p.write("lake/t/notes/read.me", "mine").parents[1]
    folder.chmod(0o2750)
    before = folder.stat()
    p.day(2, "k,v", "1,b")
    assert folder.stat().st_ino != before.st_ino and folder.stat().st_mode == before.st_mode
    assert (folder / "notes/read.me").read_text() == "mine" and list(folder.parent.iterdir()) == [folder]
