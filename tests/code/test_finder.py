import textwrap

import pytest

from headrace.code import Finder, code_of
from headrace.errors import DefinitionError

STEPS = """
import os, json
import features, plots
from headrace import component

RATE = 2
OTHER = 3

def scaled(x):
    return x * RATE

@component
def fit(x: int) -> int:
    import lazy
    OTHER = 1
    return scaled(features.of(x)) + OTHER

@component
def draw() -> int:
    return plots.draw(OTHER)

if __name__ == "__main__":
    print("hello")
"""
PROJECT = {
    "steps.py": STEPS,
    "features.py": "from shop.maths import seven\ndef of(x): return x + seven()\n",
    "plots.py": "import matplotlib\ndef draw(x): return 5\n",
    "lazy.py": "import numpy\nLAZY = 1\n",
    "shop/__init__.py": "",
    "shop/maths.py": "from . import base\ndef seven(): return 7\n",
    "shop/base.py": "BASE = 10\n",
}


@pytest.fixture
def find(tmp_path):
    def find(files, function="fit", module="steps"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return Finder([str(tmp_path)]).at(module, function)

    return find


def test_a_function_takes_what_it_uses_and_follows_imports(find):
    code = find(PROJECT)
    assert [s.text.splitlines()[0] for s in code.statements] == [
        "import features",
        "from headrace import component",
        "RATE = 2",
        "def scaled(x):",
        "@component",
    ]
    assert list(code.modules) == ["features", "lazy", "shop", "shop.base", "shop.maths"]
    assert code.needed.keys() - code.modules.keys() == {"steps", "plots"}
    assert code.outside == {"headrace", "numpy", "matplotlib"}
    assert not code.doubts


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("steps.py", "RATE = 2", "RATE = 4", {"RATE in steps.py"}),
        ("steps.py", "x * RATE", "x + RATE", {"scaled in steps.py"}),
        ("shop/base.py", "10", "11", {"shop/base.py"}),
        ("lazy.py", "1", "2", {"lazy.py"}),
        ("steps.py", "OTHER = 3", "OTHER = 4", set()),
        ("steps.py", "draw(OTHER)", "draw(0)", set()),
        ("steps.py", "hello", "bye", set()),
        ("steps.py", "RATE = 2", "# Why.\nRATE = (2)", set()),
        ("plots.py", "5", "6", set()),
    ],
)
def test_an_edit_changes_only_the_part_that_it_touches(find, file, old, new, changed):
    before = find(PROJECT)
    after = find({file: PROJECT[file].replace(old, new)})
    assert {name for name in after.parts if after.parts[name] != before.parts[name]} == changed
    assert (before.digest != after.digest) == bool(changed)


HIDDEN = {
    "item": "C = {}\nC['a'] = 111\ndef fit(): return C",
    "method": "C = []\ndef fit(): return C\nC.append(111)",
    "augmented": "C = 1\nC += 111\ndef fit(): return C",
    "alias": "C = {}\nD = C\nD['a'] = 111\ndef fit(): return C",
    "helper": "C = 0\ndef setup():\n global C\n C = 111\nsetup()\ndef fit(): return C",
    "registry": "R = []\ndef add(f):\n R.append(f)\n@add\ndef a(): return 111\ndef fit(): return R[0]()",
    "dispatch": "import functools\n@functools.singledispatch\ndef f(x): ...\n"
    "@f.register\ndef _(x: int): return 111\ndef fit(): return f(1)",
    "subclass": "class A: ...\nclass B(A): n = 111\ndef fit(): return A.__subclasses__()[0].n",
    "branch": "C = 111\nif not C:\n C = 2\ndef fit(): return C",
    "earlier value": "A = 111\ndef f(): return A\nB = f()\nA = 2\ndef fit(): return B",
    "default": "A = 111\ndef fit(x=A): return x\nA = 2",
    "class body": "A = 111\nclass K:\n A = A\ndef fit(): return K.A",
    "globals": "A = 111\ndef fit(): return globals()['A']",
    "quoted annotation": "class K: n = 111\ndef fit(x: 'list[K]'): ...",
    "quoted field": "class K: n = 111\nclass C:\n k: list['K']\ndef fit(x: C): ...",
    "quoted alias": "C = list['K']\nclass K: n = 111\ndef fit(x: C): ...",
    "pandas query": "LIMIT = 111\ndef fit(rows): return rows.query('x > @LIMIT')",
    "registry with options": "R = []\ndef add(n):\n def keep(f):\n  R.append(f)\n return keep\n"
    "@add(1)\ndef a(): return 111\ndef fit(): return R[0]()",
    "comprehension": "A = 111\nB = [A for _ in 'x']\ndef fit(): return B",
    "argument": "import heapq\nC = []\nheapq.heappush(C, 111)\ndef fit(): return C",
    "seed": "import random\nrandom.seed(111)\ndef fit(): return random.random()",
}


@pytest.mark.parametrize("source", HIDDEN.values(), ids=HIDDEN)
def test_the_statements_alone_give_the_result_of_the_file(find, source):
    code = find({"steps.py": source})
    assert "111" in "\n".join(statement.text for statement in code.statements)
    assert find({"steps.py": source.replace("111", "222")}).digest != code.digest


@pytest.mark.parametrize(
    "files",
    [
        {"steps.py": "from other import *\ndef fit(): return A", "other.py": "A = 111"},
        {"steps.py": "import other\ndef fit(): ...", "other.py": "import random\nrandom.seed(111)"},
        {"steps.py": "import a, b\ndef fit(): return a.N", "a.py": "N = 1", "b.py": "import a\na.N = 111"},
        {"steps.py": "import os\nos.chdir('111')\ndef fit(): ..."},
        {"steps.py": "import a\nN = 111\ndef fit(): return a.f()", "a.py": "def f():\n import steps"},
        {"steps.py": "import importlib\ndef fit(): importlib.import_module('a')", "a.py": "N = 111"},
        {"steps.py": "import p, a\ndef fit(): p.m.N", "a.py": "import p.m", "p/m.py": "N = 111"},
        {"steps.py": "from p import *\ndef fit(): m.N", "p/__init__.py": "__all__=['m']", "p/m.py": "N=111"},
        {
            "steps.py": "import a, b\ndef fit(): return a.R",
            "a.py": "R = []\ndef add(f): R.append(f)",
            "b.py": "from a import add\n@add\ndef f(): return 111",
        },
    ],
)
def test_code_that_acts_from_a_distance_counts(find, files):
    assert find(files).digest != find({n: text.replace("111", "222") for n, text in files.items()}).digest


def test_a_word_in_a_string_counts_as_a_use_but_is_not_shipped(find):
    source = "from headrace import component\nrows = [111]\n@component\ndef draw(): return 333\n"
    source += "def fit(db): db.sql('select draw from rows')"
    code = find({"steps.py": source})
    assert len(code.statements) == 1
    assert find({"steps.py": source.replace("111", "222")}).digest != code.digest
    assert find({"steps.py": source.replace("333", "222")}).digest == code.digest


TIMED = """
import functools
TIMES = []
def timed(f):
    "Times it."
    @functools.wraps(f)
    def wrapper():
        TIMES.append(f())
    return wrapper
def retry(times):
    def apply(f):
        def wrapper(): return f()
        return wrapper
    return apply
"""


@pytest.mark.parametrize(
    "above",
    [
        TIMED + "@timed",
        TIMED + "@retry(3)",
        "from .tools import timed\n@timed",
        "from . import tools\n@tools.retry(3)",
    ],
    ids=["own", "with options", "imported", "through its module"],
)
def test_a_decorator_that_only_wraps_a_neighbour_does_not_tie_the_two(find, above):
    def digest(number):
        steps = f"{above}\ndef draw(): return {number}\ndef fit(): ..."
        return find({"p/__init__.py": "", "p/tools.py": TIMED, "p/steps.py": steps}, module="p.steps").digest

    assert digest(111) == digest(222)


def test_what_source_cannot_tell_is_reported(find):
    code = find(
        {
            "steps.py": """
            import importlib, os
            from os import environ
            LIMIT = int(os.getenv("LIMIT", "1"))
            TEXT = open("a.txt").read()
            UNUSED = open("b.txt").read()
            def fit(name): return importlib.import_module(name), LIMIT, TEXT, environ["MODE"]
            def copy(): return dict(os.environ)
            """
        }
    )
    assert code.variables == {"LIMIT", "MODE"}
    assert code.computed == (("steps", "TEXT"),)
    assert code.doubts == ("steps.py loads code with importlib.import_module",)
    assert "*" in find({}, "copy").variables
    with pytest.raises(DefinitionError, match="nothing is not defined at the top level"):
        find({}, "nothing")


def test_code_that_may_come_from_elsewhere_is_doubted(find):
    (doubt,) = find(
        {"steps.py": "import sys\nsys.path.append('lib')\nimport hidden\ndef fit(): hidden.go()"}
    ).doubts
    assert doubt == "steps.py changes sys.path"
    script = "N = 1\ndef fit(): return N\nif __name__ == '__main__':\n    N = 2"
    assert Finder().in_text(script, "a.py").doubts == ("N is set under `if __name__ == '__main__'`",)


def test_a_notebook_gives_the_latest_definitions_and_none_of_its_exploring():
    cells = [
        "",
        "import math\nimport json",
        "table = json.loads('[1]')\nprint(table)",
        "SIZES = [1]\ndef fit(): return missing",
        "this is ( no Python",
        "SIZES = [2]\nSIZES.append(3)\nprint(SIZES)",
        "def fit():\n    table = math.prod(SIZES)  # Local.\n    return table",
        "fit()",
    ]
    namespace = {"__name__": "__main__", "_ih": cells}
    exec(cells[-2], namespace)
    code = code_of(namespace["fit"])
    assert [s.text for s in code.statements] == ["import math", "SIZES = [2]", "SIZES.append(3)", cells[-2]]
    assert (code.statements[-1].file, code.statements[-1].line) == ("<cell 6>", 1)
