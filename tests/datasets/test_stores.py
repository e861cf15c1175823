"""Datasets on GCS, S3 and web servers."""

import pytest

from headrace.datasets import record_manifest, verify
from headrace.errors import InputError
from tests.datasets.making import SPLITS, TRAIN, card, errors, parquet, sums, write


def vouchers(verification):
    return {file.vouched_by for file in verification.files}


def test_each_file_is_downloaded_once_to_be_hashed_and_counted(tmp_path, gcs):
    files = {"train.parquet": parquet({"a": range(9)}), "test.csv": TRAIN}
    recording = record_manifest(write(tmp_path / "data", files), tmp_path / "manifest")
    result = verify(gcs.put_folder("data", tmp_path / "data"), tmp_path / "manifest")
    assert (result.passed, result.digest, result.splits) == (True, recording.digest, {"train": 9, "test": 3})
    assert len(gcs.downloads) == 2


@pytest.mark.parametrize(("md5", "voucher"), [(True, "store crc32c, md5"), (False, "store crc32c")])
def test_gcs_vouches_without_a_download(tmp_path, recorded, gcs, md5, voucher):
    manifest = (recorded / "manifest.json").rename(tmp_path / "manifest")
    dataset = gcs.put_folder("data", recorded, md5=md5)
    result = verify(dataset, manifest, store_checksums=True)
    assert (result.passed, result.digest, result.splits, vouchers(result)) == (True, "", {}, {voucher})
    assert "The row count of train: its files were not downloaded." in result.not_checked
    gcs.put("data/train.csv", TRAIN.upper(), md5=md5)
    assert errors(verify(dataset, manifest, store_checksums=True)) == {("checksum_mismatch", "train.csv")}
    assert gcs.downloads == []


def test_a_file_that_the_store_cannot_vouch_for_is_read(tmp_path, gcs):
    dataset = gcs.put_folder("data", write(tmp_path, {**SPLITS, "SHA256SUMS": sums(SPLITS)}))
    result = verify(dataset, store_checksums=True)
    assert (result.passed, vouchers(result)) == (True, {"sha256"})
    assert any("was downloaded and hashed" in note for note in result.not_checked)


def test_s3_vouches_with_an_etag_only_where_it_matches(tmp_path, s3):
    record_manifest(write(tmp_path / "data", SPLITS), tmp_path / "manifest")
    s3.put("data/test.csv", SPLITS["test.csv"])
    target = {"Bucket": s3.name, "Key": "data/train.csv"}
    target["UploadId"] = s3.client.create_multipart_upload(**target)["UploadId"]
    part = {"PartNumber": 1, "ETag": s3.client.upload_part(**target, PartNumber=1, Body=TRAIN)["ETag"]}
    s3.client.complete_multipart_upload(**target, MultipartUpload={"Parts": [part]})
    result = verify(s3.uri("data"), tmp_path / "manifest", store_checksums=True)
    assert (result.passed, [file.vouched_by for file in result.files]) == (
        True,
        ["store md5", "crc32c, md5, sha256"],
    )
    assert not any("test.csv" in request.target for request in s3.log)
    s3.put("data/test.csv", SPLITS["test.csv"].replace(b"4", b"0"))
    result = verify(s3.uri("data"), tmp_path / "manifest", store_checksums=True)
    assert errors(result) == {("checksum_mismatch", "test.csv")}


def test_a_web_folder_is_checked_for_the_files_that_its_manifest_names(recorded, http_server, tmp_path):
    url = http_server.put_folder("data", recorded)
    result = verify(url)
    assert (result.findings, result.digest) == ((), verify(recorded).digest)
    assert any("cannot be listed" in note for note in result.not_checked)
    http_server.remove("data/extra/weights.bin")
    assert errors(verify(url)) == {("missing_file", "extra/weights.bin")}
    with pytest.raises(InputError, match="cannot be listed"):
        record_manifest(url, tmp_path / "manifest")


def test_a_web_folder_with_only_a_card_compares_nothing(tmp_path, http_server):
    url = http_server.put_folder("data", write(tmp_path, {**SPLITS, "README.md": card(train=3, test=2)}))
    result = verify(url)
    assert (errors(result), result.digest) == ({("nothing_compared", None)}, "")
