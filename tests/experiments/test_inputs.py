import pickle

from doxa.experiments.inputs import StudyFiles


def test_the_cache_evicts_the_least_recently_used_object_of_each_kind():
    files, computed = StudyFiles(), []

    def get_object(kind, key):
        return files.get_or_compute(kind, key, lambda: computed.append(key) or key.upper())

    get_object("polls", "p")
    assert [get_object("network", key) for key in "abcdaeab"] == list("ABCDAEAB")
    get_object("polls", "p")
    assert computed == list("pabcdeb")


def test_workers_receive_the_files_but_not_the_cache(tmp_path):
    (path := tmp_path / "edges.csv").write_bytes(b"a,b")
    files = StudyFiles()
    files.add_file("edges.csv", path)
    files.get_or_compute("network", 1, lambda: lambda: "not picklable")
    copy = pickle.loads(pickle.dumps(files))
    assert (copy.open("edges.csv").read(), copy.get_or_compute("network", 1, lambda: "new")) == (
        b"a,b",
        "new",
    )
