"""Each kind of manifest, as tools write it and as people damage it."""

import base64
import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace import storage
from headrace.datasets import ManifestError, record_manifest, verify
from headrace.datasets.listing import list_dataset
from headrace.datasets.manifests import checksums
from headrace.datasets.manifests.place import Place
from headrace.datasets.options import Options
from headrace.errors import InputError
from tests.datasets.making import (
    SPLITS,
    TEST,
    TRAIN,
    arrow,
    card,
    digest,
    errors,
    only,
    sums,
    warnings,
    write,
)

SAMPLES = Path(__file__).parents[1] / "samples"
A, B = digest(TRAIN), digest(TEST)


def vouchers(verification):
    return {file.path: file.vouched_by for file in verification.files if file.vouched_by}


@pytest.mark.parametrize(
    ("command", "algorithm"),
    [
        ("sha256sum", "sha256"),
        ("sha256sum --tag", "sha256"),
        ("md5sum --binary", "md5"),
        ("sha512sum", "sha512"),
        ("b2sum --tag", "blake2b"),
        ("openssl dgst -sha256", "sha256"),
        ("openssl dgst -sha3-256", "sha3_256"),
    ],
)
def test_lists_that_other_tools_write_are_read(tmp_path, command, algorithm):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command} is not installed")
    names = ["plain", "a b", "x) = y", "é"] + ([] if "openssl" in command else ["line\nbreak", "back\\slash"])
    folder = write(tmp_path / "data", {name: name for name in names})
    (tmp_path / "list").write_bytes(subprocess.check_output([*command.split(), *names], cwd=folder))
    result = verify(folder, tmp_path / "list")
    assert (result.findings, vouchers(result)) == ((), dict.fromkeys(names, algorithm))


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{A.upper()} *./train.csv\r\n\r\n# made by hand\r\n{B}\ttest.csv".encode(),
        f"{A} train.csv\n{B}  test.csv\n{B}  ./test.csv\n".encode("utf-16"),
    ],
)
def test_lists_are_read_as_people_save_them(tmp_path, content):
    result = verify(write(tmp_path, {**SPLITS, "SHA256SUMS": content}))
    assert (result.findings, len(vouchers(result))) == ((), 2)


@given(st.lists(st.text("ab \\\n\r*é#", min_size=1, max_size=6), unique=True, min_size=1))
def test_any_name_survives_a_checksum_list(names):
    with storage.scratch() as folder:
        write(folder, {"SHA256SUMS": checksums.lines_of((name, A) for name in names)})
        assert (
            list(checksums.read(Place(list_dataset(str(folder)), Options()), ["SHA256SUMS"]).files) == names
        )


def test_an_algorithm_can_be_stated_where_lengths_collide(tmp_path):
    folder = write(tmp_path / "data", SPLITS)
    write(tmp_path, {"list": sums(SPLITS, "blake2b")})
    assert not verify(folder, tmp_path / "list").passed
    assert verify(folder, tmp_path / "list", algorithm="blake2b").passed
    assert verify(write(folder, {"B2SUMS": sums(SPLITS, "blake2b")})).passed


def test_checksum_files_beside_each_file_are_found(tmp_path):
    files = {**SPLITS, "train.csv.md5": digest(TRAIN, "md5"), "test.csv.sha256": f"{B}  test.csv\n"}
    result = verify(write(tmp_path, files))
    assert (result.findings, vouchers(result)) == ((), {"train.csv": "md5", "test.csv": "sha256"})


def test_a_list_that_names_itself_gets_a_warning(tmp_path):
    result = verify(write(tmp_path, {**SPLITS, "SHA256SUMS": sums({**SPLITS, "SHA256SUMS": b""})}))
    assert (errors(result), warnings(result)) == (set(), {("manifest_problem", "SHA256SUMS")})


def own(**file):
    return json.dumps({"format_version": 1, "files": [{"path": "test.csv"}, file]}, indent=1)


BOMB = "a: &a [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 10)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{A}  train.csv\nwhat is this\n", "line 2: expected a digest and a path"),
        (f"{A[:-1]}  train.csv\n", "line 1: a digest cannot have 63 digits"),
        (f"{A}  train.csv\n{B}  ./train.csv\n", "line 2: train.csv is listed twice"),
        (f"{A}  train.csv\n{B}  ../test.csv\n", r"line 2: \.\./test.csv is not inside the dataset"),
        (f"{A}  /train.csv\n", "line 1: /train.csv is not inside the dataset"),
        (f"TIGER (train.csv) = {A}\n", "line 1: the algorithm TIGER is not supported"),
        ('{\n"format_version": 1,\n"files": [', "line 3: not valid JSON"),
        ('{"format_version": 1, "files": [{"path": "a", "format": "auto"}]}', "format of a is not known"),
        ('{"format_version": 2, "files": []}', "version 2.*upgrade headrace"),
        (own(path="train.csv", size=-1), "line 9: `size` must be a whole number"),
        (own(path="train.csv", sha256="abc"), "line 9: the sha256 of train.csv is not a digest"),
        (own(path="a/../../b"), "line 8: a/../../b is not inside the dataset"),
        (own(name="train.csv"), "line 8: each of `files` needs a `path`"),
        (own(path="test.csv", size=1), "line 8: test.csv is listed twice"),
        ('{"name": "something else"}', "is JSON, but not a Headrace"),
        ('{"splits": ' + "[" * 101 + "]" * 101 + "}", "nested more than 100 levels"),
        ('{"splits": ' + "[" * 100_000, "nested more than 100 levels"),
        ("---\ndataset_info:\n  splits: [\n---\n", "line 4: not valid YAML"),
        (card(train="many"), "line 5: `num_examples` must be a whole number"),
        (card("configs:\n- data_files: ../*.csv\n", train=3), r"line 7: \.\./\*\.csv is outside the dataset"),
        (f"---\n{BOMB}---\n", "line 7: its aliases stand for more than 1,000,000 values"),
        ("---\na: &a [*a]\n---\n", "line 2: its aliases stand for"),
        ("---\na: " + "[" * 200 + "]" * 200 + "\n---\n", "line 2: it is nested more than 100 levels"),
        ("<!DOCTYPE html><p>Sign in", "it is an HTML page, not a manifest"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_manifest_is_named_with_its_line(tmp_path, content, message):
    write(tmp_path, {"given": content})
    with pytest.raises(ManifestError, match=f"given.*{message}"):
        verify(write(tmp_path / "data", SPLITS), tmp_path / "given")


shapes = st.recursive(
    st.sampled_from([None, 1, -1, 1.5, True, "", "train", "train.csv", "../x", "https://example.org/a", A]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["name", "path", "split", "train", "checksum", "contentUrl"]), inner
        )
    ),
    max_leaves=5,
)
SKELETONS = [
    lambda a, b: {"format_version": 1, "files": a, "splits": b},
    lambda a, b: {"format_version": 1, "files": [{"path": "train.csv", "split": a, "rows": b}]},
    lambda a, b: {"splits": a, "download_checksums": b},
    lambda a, b: {"@context": {}, "distribution": [a, {"contentUrl": b, "includes": a}]},
    lambda a, b: f"---\ndataset_info: {json.dumps(a)}\nconfigs: {json.dumps(b)}\n---\n",
    lambda a, b: f"---\nconfigs: {json.dumps([{'data_files': a, 'sep': b, 'names': b, 'header': b}])}\n---\n",
]


@pytest.mark.parametrize("skeleton", SKELETONS)
@given(first=shapes, second=shapes)
def test_no_shape_of_manifest_crashes_a_reader(tmp_path, skeleton, first, second):
    write(tmp_path, {"given": skeleton(first, second)})
    try:
        outcome = verify(write(tmp_path / "data", SPLITS), tmp_path / "given").manifest
    except ManifestError as error:
        outcome = str(error)
    assert "given" in outcome


def info(checksums, **counts):
    return {
        "splits": {
            name: {"name": name, "num_bytes": 1, "num_examples": rows} for name, rows in counts.items()
        },
        "download_checksums": {
            key: {"num_bytes": len(data), "checksum": digest(data)} for key, data in checksums.items()
        },
    }


def test_urls_and_authors_paths_are_matched_by_their_ends(tmp_path):
    keys = {"https://example.org/v1/my%20train.csv?dl=1": TRAIN, "C:\\Users\\me\\test.csv": TEST}
    infos = {"me--data": info(keys, train=3, test=2)}
    result = verify(write(tmp_path, {"x/my train.csv": TRAIN, "test.csv": TEST, "dataset_infos.json": infos}))
    assert (result.findings, len(vouchers(result))) == ((), 2)


def test_a_key_that_fits_two_files_is_reported(tmp_path):
    files = {
        "a/x.csv": TRAIN,
        "b/x.csv": TRAIN,
        "dataset_info.json": info({"https://example.org/x.csv?k=1": TRAIN}),
    }
    assert errors(verify(write(tmp_path, files))) == {("ambiguous_file", "https://example.org/x.csv")}


def test_each_config_is_checked_against_its_own_files(tmp_path):
    infos = {
        "en": info({"https://example.org/en/train.csv": TRAIN}, train=3),
        "fr": info({"https://example.org/fr/train.csv": TEST}, train=2),
    }
    write(tmp_path, {"en/train.csv": TRAIN, "fr/train.csv": TEST, "dataset_infos.json": infos})
    with pytest.raises(ManifestError, match="set `config` to one of en, fr"):
        verify(tmp_path)
    with pytest.raises(ManifestError, match="no config de: it has en, fr"):
        verify(tmp_path, config="de")
    assert (verify(tmp_path, config="fr").findings, verify(tmp_path, config="en").splits) == (
        (),
        {"train": 3},
    )
    (tmp_path / "fr/train.csv").unlink()
    assert ("missing_file", "https://example.org/fr/train.csv") in errors(verify(tmp_path, config="fr"))


def test_a_config_is_not_silently_ignored(recorded):
    with pytest.raises(InputError, match="`config` needs Hugging Face metadata"):
        verify(recorded, config="en")


def test_a_card_replaces_the_legacy_file_and_says_so(tmp_path):
    legacy = {"default": info({"train.csv": b"old"}, train=99)}
    result = verify(
        write(tmp_path, {"train.csv": TRAIN, "README.md": card(train=3), "dataset_infos.json": legacy})
    )
    assert result.passed
    assert any("replaces dataset_infos.json" in note for note in result.not_checked)
    assert not verify(tmp_path, tmp_path / "dataset_infos.json").passed


def test_the_yaml_file_overrides_the_card(tmp_path):
    override = "dataset_info:\n  splits: [{name: train, num_examples: 3}]\n"
    files = {"train.csv": TRAIN, "README.md": card(train=99), ".huggingface.yaml": override}
    assert verify(write(tmp_path, files)).passed


def test_only_the_file_list_is_taken_from_save_to_disk(tmp_path):
    shards = ["data-00000-of-00002.arrow", "data-00001-of-00002.arrow"]
    files = {f"train/{name}": arrow({"a": [1, 2, 3]}) for name in shards} | {
        "dataset_dict.json": {"splits": ["train"]},
        "train/state.json": {"_data_files": [{"filename": name} for name in shards]},
        "train/dataset_info.json": info({}, train=99),
    }
    for folder in (write(tmp_path, files), tmp_path / "train"):
        result = verify(folder, mode="basic_checks")
        assert (result.passed, result.splits) == (True, {"train": 6})
    (tmp_path / "train" / shards[1]).unlink()
    assert errors(verify(tmp_path, mode="basic_checks")) == {("missing_file", f"train/{shards[1]}")}


def croissant(*distribution):
    return {"@context": {"cr": "http://mlcommons.org/croissant/"}, "distribution": distribution}


def test_croissant_placeholders_are_ignored_and_said(tmp_path):
    md5 = base64.b64encode(hashlib.md5(TRAIN).digest()).decode()
    metadata = croissant(
        {"contentUrl": "https://example.org/train.csv", "md5": md5, "contentSize": "1 KB"},
        {"contentUrl": "test.csv", "sha256": "sha256", "contentSize": f"{len(TEST)} B"},
        {"@id": "pictures", "includes": "pictures/*.png"},
    )
    result = verify(write(tmp_path, {**SPLITS, "pictures/train.png": b"x", "croissant.json": metadata}))
    assert (errors(result), warnings(result)) == (set(), {("manifest_problem", "test.csv")})
    assert vouchers(result) == {"train.csv": "md5"}
    assert any("pictures" in note for note in result.not_checked)


def test_placeholders_alone_compare_nothing(tmp_path):
    write(tmp_path, {"a.csv": TRAIN, "metadata.json": croissant({"contentUrl": "a.csv", "sha256": "main"})})
    assert errors(verify(tmp_path)) == {("nothing_compared", None)}


def bag(folder, payload, listed=None, **tags):
    declaration = "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"
    tags = {name.replace("_", "-") + ".txt": content for name, content in tags.items()}
    return write(
        folder,
        {
            **payload,
            "bagit.txt": declaration,
            "manifest-sha512.txt": sums(listed or payload, "sha512"),
            **tags,
        },
    )


def test_a_bag_decodes_only_three_escapes(tmp_path):
    result = verify(bag(tmp_path, {"data/5%\n%7E": b"x"}, {"data/5%25%0A%7E": b"x"}))
    assert (result.findings, vouchers(result)) == ((), {"data/5%\n%7E": "sha512"})


def test_litter_and_papers_in_a_payload_are_errors(tmp_path):
    write(bag(tmp_path, {"data/a": b"x"}), {"data/.DS_Store": b"", "data/README": b"", ".DS_Store": b""})
    assert errors(verify(tmp_path)) == {
        ("unexpected_file", "data/.DS_Store"),
        ("unexpected_file", "data/README"),
    }


def test_every_manifest_of_a_bag_counts(tmp_path):
    bag(tmp_path, {"data/a": b"a", "data/b": b"b"}, manifest_md5=sums({"data/a": b"wrong"}, "md5"))
    assert errors(verify(tmp_path)) == {("checksum_mismatch", "data/a"), ("manifest_problem", "data/b")}


def test_basic_checks_compare_a_bags_total_size(tmp_path):
    write(bag(tmp_path, {"data/a": b"abc"}, bag_info="Payload-Oxum: 3.1\n"), {"data/a": b"ab"})
    finding = only(verify(tmp_path, mode="basic_checks"), "payload_mismatch")
    assert (finding.expected, finding.actual) == ("3.1", "2.1")


def test_a_bags_paths_cannot_leave_it(tmp_path):
    with pytest.raises(ManifestError, match=r"manifest-sha512.txt, line 1: data/../../a is outside the bag"):
        verify(bag(tmp_path, {"data/a": b"a"}, {"data/../../a": b"a"}))


def test_a_manifest_json_of_another_kind_is_an_ordinary_file(tmp_path):
    files = {"manifest.json": b'{"name": "an app"}', "a.bin": b"a"}
    assert len(vouchers(verify(write(tmp_path, {**files, "SHA256SUMS": sums(files)})))) == 2


def test_the_stored_sample_of_version_1_is_read_and_still_written(tmp_path):
    folder = write(tmp_path / "data", {**SPLITS, "extra/weights.bin": bytes(range(256))})
    result = verify(folder, SAMPLES / "manifest-v1.json")
    assert (result.findings, result.splits) == ((), {"train": 3, "test": 2})
    record_manifest(folder, tmp_path / "new.json")
    new, old = (
        json.loads(path.read_text()) for path in (tmp_path / "new.json", SAMPLES / "manifest-v1.json")
    )
    assert all(file.pop("version") for file in new["files"])
    assert new == old | {"columns": {split: {"id": "text", "text": "text"} for split in old["splits"]}}


def test_a_readme_that_is_no_card_is_not_parsed(recorded):
    for readme in ("<html>Hello</html>", "---\nlicense: [\n---\n"):
        assert verify(write(recorded, {"README.md": readme})).passed
