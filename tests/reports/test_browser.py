"""A run's page and every report that it links, as Chromium lays them out."""

import html
import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import anndata
import pytest

from headrace.datasets import record_manifest
from tests.support.commands import ROOT, headrace, params

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = '<img src="x" onerror="1">'

# The pages allow no scripts, so each is measured from outside, in a frame.
PROBE = """<body><script>
const found = {};
for (const [name, source] of Object.entries(%s)) {
  const frame = Object.assign(document.createElement("iframe"), {width: 900, srcdoc: source});
  document.body.appendChild(frame);
  frame.onload = () => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    found[name] = {
      verdict: page.querySelector("h1 + .verdict").innerText,
      text: page.body.innerText,
      foreign: all("script, img, link, iframe, object").length,
      overflows: page.documentElement.scrollWidth > 900,
      drawn: all(".plot path, .bars i, .graph rect").filter(e => e.getBoundingClientRect().width > 5).length,
      links: all("a[href]").map(a => a.getAttribute("href")),
    };
    document.title = JSON.stringify(found);
  };
}
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="install Chromium to test the pages in a browser")
def test_the_pages_of_a_run(sample, redis_server):
    cells = anndata.read_h5ad("dataset/cells.h5ad")
    cells.uns["title"] = MARKUP
    cells.write_h5ad("dataset/cells.h5ad", convert_strings_to_categoricals=False)
    record_manifest("dataset", "dataset/manifest.json", overwrite=True)
    given = params(dataset="dataset", h5ad="cells.h5ad", model="model.onnx", redis_url=redis_server.url)
    headrace("run", ROOT / "pipelines/cell-atlas.yaml", *given, "--out", "run")

    pages = {path.parts[-3]: path.read_text() for path in sample.glob("run/tasks/*/artifacts/report.html")}
    pages["index"] = (sample / "run/index.html").read_text()
    (sample / "probe.html").write_text(PROBE % json.dumps(pages).replace("<", "\\u003c"))
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *(
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ),
        *(f"--user-data-dir={sample / 'profile'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])),
    ]
    dom = subprocess.run(
        [BROWSER, *flags, "--dump-dom", (sample / "probe.html").as_uri()], capture_output=True, text=True
    )
    found = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom.stdout)[1]))

    assert sorted(found) == [
        "export-cxg",
        "fetch-model-header",
        "index",
        "load-graph-to-redis",
        "verify-dataset",
    ]
    for name, page in found.items():
        assert (name, page["verdict"][:2], page["foreign"], page["overflows"]) == (name, "OK", 0, False)
        assert page["drawn"] >= 3 or name == "verify-dataset"
    assert MARKUP in found["export-cxg"]["text"]
    links = {unquote(link) for link in found["index"]["links"]}
    assert {"./tasks/gate/log.txt", "./tasks/export-cxg/artifacts/report.html"} <= links
    assert all((sample / "run" / link).exists() for link in links)
